"""What must hold before a DELETE: consent, and that nothing else would go with the resource."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Hashable, Mapping
from typing import NamedTuple

from asyncops.api import names
from asyncops.api.errors import UnreadableStatus
from asyncops.api.ids import ResourceId
from asyncops.api.kind import OutsideKind
from asyncops.api.names import Json
from asyncops.api.status import Reason, State, Status
from asyncops.api.words import some
from asyncops.controller.cache import Cache, Record
from asyncops.kube.api import Ref
from asyncops.lifecycle.facts import Want
from asyncops.resource.backend import Reader
from asyncops.resource.manifest import Manifest
from asyncops.resource.removals import listed_before
from asyncops.values import paths


class Blocker(NamedTuple):
    message: str
    approvable: bool = False
    """`asyncops approve` would remove it."""


def recreate_token(status: Status, changes: Mapping[str, str]) -> str:
    """It names one change to one copy of the resource. With no changes, it names making it again."""
    material = repr((status.uid, status.epoch, sorted(changes.items())))
    # With a letter first, YAML sees no number.
    return "a" + hashlib.sha256(material.encode()).hexdigest()[:11]


def refusal(manifest: Manifest, token: str, *, needs_approval: bool = False) -> str | None:
    """What the user must do before the resource may be made afresh."""
    if manifest.recreate == "Never":
        return "policy.recreate is Never: change the policy"
    approved = manifest.annotations.get(names.APPROVE_RECREATE)
    if approved == token or (manifest.recreate == "Always" and not needs_approval):
        return None
    stale = " (its present value is not for this change)" if approved else ""
    return f"{_approve(manifest.ref)}, or set the annotation {names.APPROVE_RECREATE}: {token}{stale}"


def requests_beneath(cache: Cache, resource: ResourceId) -> dict[Ref, Hashable]:
    """What the objects beneath a resource ask for, so that any change before its DELETE is noticed."""
    return {each.ref: each.spec_hash for each in map(cache.get, cache.managers_beneath(resource)) if each}


async def managed_children(
    cache: Cache, reader: Reader, resource: ResourceId
) -> list[tuple[Record, ResourceId]]:
    """The objects whose resources lie beneath this one.

    Each counts until a read shows its resource absent.
    """
    beneath = [(cache.get(ref), at) for ref, at in cache.managers_beneath(resource).items()]
    return [
        (record, at)
        for record, at in beneath
        if record and (record.made or (not record.barred and await reader.exists(at, record)))
    ]


def held_child(cache: Cache, resource: ResourceId) -> Blocker | None:
    """A deleted object agrees to go with its parent only once it is past its own hold and freeze."""
    for record in filter(None, map(cache.get, cache.managers_beneath(resource))):
        undecided = record.state != State.DELETING or record.reason in (Reason.DELETION_HELD, Reason.FROZEN)
        if record.deleting and record.finalized and record.made and undecided:
            return Blocker(
                f"That would destroy {record.ref}, whose deletion is held. Approve or restore that", True
            )
    return None


def dependents(cache: Cache, ref: Ref) -> list[Record]:
    """The objects that refer to this one, and so must go first. Members of a cycle do not hold each other."""
    return [record for record in cache.dependents(ref) if not cache.route(ref, record.ref)]


async def deletion_blocker(
    cache: Cache, reader: Reader, manifest: Manifest, status: Status, resource: ResourceId
) -> Blocker | None:
    users = dependents(cache, manifest.ref) or [
        each for each, _ in await managed_children(cache, reader, resource)
    ]
    if named := sorted(record.ref.seen_from(manifest.ref.namespace) for record in users):
        return Blocker(f"In use by {some(named)}. Delete those, or remove their references.")
    if child := await _unmanaged_child(reader, manifest, status, resource, ()):
        advice = _never_cascades(manifest) or "Remove that, or set policy.deletion to Cascade or Detach."
        return Blocker(f"It holds {child}, which asyncops would not delete. {advice}")
    return None


async def recreation_blocker(
    cache: Cache, reader: Reader, manifest: Manifest, status: Status, resource: ResourceId
) -> Blocker | None:
    """One that an approval would not remove comes first, so that no approval is asked for in vain."""
    family, unapproved = [(manifest, status, resource)], None
    for record, at in await managed_children(cache, reader, resource):
        obj, lost = record.load(), f"That would destroy {record.ref.seen_from(manifest.ref.namespace)}, which"
        child, token = manifest.of(obj), recreate_token(Status.of(obj), {})
        if not _is_readable(obj, record):
            return Blocker(f"{lost} has a status that cannot be read")
        if child.want is Want.SKIP:
            return Blocker(f"{lost} is skipped")
        consented = all(cache.may_refer(record, link) for link in record.wiring.links)
        if not child.deleted and (record.barred or not consented):
            return Blocker(f"{lost} is denied or not shared with, and so could not make its resource again")
        if child.deletion in ("Detach", "Protect") and not child.kind.permanent:
            return Blocker(f"{lost} has the deletion policy {child.deletion}")
        if child.want is not Want.DELETE and (
            advice := refusal(child, token, needs_approval=not child.served)
        ):
            if child.recreate == "Never":
                return Blocker(f"{lost} does not allow it. To go on, {advice}")
            advice = f"{_approve(manifest.ref)}, or annotate it with {names.APPROVE_RECREATE}: {token}"
            unapproved = unapproved or Blocker(f"{lost} does not allow it. To go on, {advice}", True)
        family.append((child, Status.of(obj), at))
    managed = {at.key for _, _, at in family}
    for parent, stored, at in family:
        if other := await _unmanaged_child(reader, parent, stored, at, managed):
            advice = f"Remove it, or set policy.deletion of {parent.ref} to Cascade"
            return Blocker(f"That would destroy {other}, which asyncops does not manage. {advice}")
    return unapproved


def _is_readable(obj: Json, record: Record) -> bool:
    try:
        return Status.read(obj).id is None or record.id is not None
    except UnreadableStatus:
        return False


async def _unmanaged_child(
    reader: Reader, manifest: Manifest, status: Status, resource: ResourceId, managed: Collection[str]
) -> str | None:
    """Something in the resource that has no object, and that the resource's own manifest does not list."""
    if manifest.deletion == "Cascade" and not _never_cascades(manifest):
        return None
    listed: set[str | None] = set()
    for path in manifest.embedded:
        listed |= {
            *listed_before(status.written, path),
            *map(paths.name_of, paths.lookup(manifest.body, path) or ()),
        }
    listed = {label.removeprefix("#") for label in listed if label}
    async for text in reader.contents(
        manifest, resource, lambda text: text.lower() in managed or text.rpartition("/")[2].lower() in listed
    ):
        return text[len(resource.text) + 1 :].removeprefix("providers/") or text
    return None


def _never_cascades(manifest: Manifest) -> str:
    return manifest.kind.never_cascades if isinstance(manifest.kind, OutsideKind) else ""


def _approve(ref: Ref) -> str:
    return f"run `asyncops approve {ref} -n {ref.namespace}`"
