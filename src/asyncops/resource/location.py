"""Where an object's resource lives, and how objects are indexed by that."""

from __future__ import annotations

import sys
from contextlib import suppress

from asyncops.api.errors import InvalidSpec
from asyncops.api.ids import ResourceId
from asyncops.api.names import Json
from asyncops.api.spec import Share
from asyncops.controller.cache import Cache, Wiring
from asyncops.kube.api import interned
from asyncops.lifecycle.snapshot import waiting
from asyncops.resource.backend import Reader
from asyncops.resource.inputs import absent
from asyncops.resource.manifest import DOCUMENT_KINDS, MAX_OWNERS, Manifest, Types
from asyncops.settings import Settings


async def locate(cache: Cache, reader: Reader, manifest: Manifest) -> ResourceId:
    """The id that the spec gives.

    Owners need not have one yet, because a deletion must not wait for theirs.
    """
    home = manifest.ref.namespace
    chain, unready = [manifest], waiting(f"{manifest.owner and manifest.owner.seen_from(home)} is not Ready.")
    while (scope := chain[-1].fixed_scope()) is None:
        if (owner := chain[-1].owner) is None:
            scope = await reader.top(chain[-1])
            break
        record = cache.get(owner) if cache.consents(owner, home, as_owner=True) else None
        if record is None or len(chain) > MAX_OWNERS or not manifest.knows(owner.kind):
            raise absent(owner) if len(chain) == 1 else unready
        if scope := record.id:
            break
        if owner.namespace != home:  # Its id would follow from its own namespace's credential.
            raise unready
        chain.append(manifest.of(record.load()))
    for link in reversed(chain):
        try:
            scope = link.id_in(scope)
        except InvalidSpec:
            if link is manifest:
                raise
            raise unready from None
    return scope


def new_cache(types: Types, settings: Settings) -> Cache:
    def wiring_of(obj: Json) -> Wiring:
        if obj["kind"] not in types.kinds:
            share = (obj.get("spec") or {}).get("share")
            return Wiring(share=share and Share.model_validate(share))
        try:
            manifest = Manifest(obj, types, settings)
            name = manifest.azure_name
        except Exception:  # A plugin's fault is reported by the object's own pass.
            return Wiring()
        scope = None
        with suppress(InvalidSpec):
            scope = manifest.fixed_scope()
        links = (ref for ref in manifest.inputs.values() if ref.kind not in DOCUMENT_KINDS)
        manages = manifest.spec.policy.mode == "Manage" and manifest.arm_type
        return Wiring(
            links=tuple(dict.fromkeys(map(interned, links))),
            credential=interned(manifest.credential),
            name=f"{manifest.arm_type}:{name}".lower() if manages else "",
            api_version=sys.intern(manifest.api_version),
            scope=scope or (manifest.owner and interned(manifest.owner)),
            arm_type=sys.intern(manifest.arm_type),
            azure_name=sys.intern(name),
            share=manifest.spec.share,
        )

    return Cache(wiring_of, types.parse_id)
