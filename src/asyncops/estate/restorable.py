"""Finds the deleted objects that `asyncops restore` can bring back."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field

import orjson

from asyncops.api import names
from asyncops.api.errors import CommandError, UnreadableStatus
from asyncops.api.names import Json
from asyncops.api.status import Status
from asyncops.clients.registry import Registry
from asyncops.estate.graph import children_of
from asyncops.estate.objects import ANY_SETTINGS, all_kinds, list_objects
from asyncops.kube.api import Kube, KubeError, Ref, secret_data
from asyncops.lifecycle.history import may_have_deleted
from asyncops.resource import journal
from asyncops.resource.location import new_cache
from asyncops.stack.children import annotation

PINNED = "restore.asyncops.io/pinned"
"""It marks an old object that a restore has frozen. Its value is the freeze that the object had before."""


@dataclass
class Restorable:
    objects: dict[Ref, Json] = field(default_factory=dict)
    """Each deleted object, or its copy in the journal of a restore that was interrupted."""
    refused: dict[Ref, str] = field(default_factory=dict)


async def find(kube: Kube, registry: Registry, namespace: str, target: Ref | None = None) -> Restorable:
    """A target comes with the deleted objects that it needs, and a Stack with its deleted children."""
    known = await _deleted_in(kube, registry, namespace)
    elsewhere = {
        child.namespace
        for ref, obj in known.items()
        if target in (None, ref)
        for child in children_of(obj)
        if child.api_version == names.API_VERSION
    }
    chosen = [ref for ref in known if target in (None, ref)]
    for other in sorted(elsewhere - {"", namespace}):
        known |= await _deleted_in(kube, registry, other)
    if target and not chosen and (live := await kube.get(target)):
        chosen = [child for child in children_of(live) if child in known]
    cache, found = new_cache(registry, ANY_SETTINGS), Restorable()
    for obj in known.values():
        cache.put(obj)
    for ref in chosen:  # The list grows by what each one needs.
        if why := refusal(known[ref]):
            found.refused[ref] = why
            continue
        found.objects[ref], needed = known[ref], [*children_of(known[ref]), *_stacks_of(ref, known)]
        if record := cache.get(ref):
            needed += record.wiring.links
            needed += [each.ref for at in (record.id.ancestors if record.id else ()) for each in cache.at(at)]
        chosen += [each for each in dict.fromkeys(needed) if each in known and each not in chosen]
    return found


def refusal(obj: Json) -> str | None:
    """Why a deleted object cannot come back."""
    try:
        if obj["kind"] != names.STACK_KIND and may_have_deleted(Status.read(obj)):
            return "Azure was already asked to delete its resource."
    except UnreadableStatus as error:
        return str(error)
    if annotation(obj, names.SKIP) == "true" and annotation(obj, PINNED) is None:
        return f"It is being let go by the annotation {names.SKIP}."
    return None


def is_deleted(obj: Json) -> bool:
    return bool(obj["metadata"].get("deletionTimestamp"))


def journalled(secret: Json | None) -> Json | None:
    """The object that a Secret holds, if it is that object's journal."""
    with suppress(KeyError, TypeError, ValueError):
        obj: Json = orjson.loads(secret_data(secret or {})[journal.KEY])
        if obj["apiVersion"] == names.API_VERSION and journal.ref_of(Ref.of(obj)) == Ref.of(secret or {}):
            return obj
    return None


def _stacks_of(ref: Ref, known: dict[Ref, Json]) -> list[Ref]:
    """A deleted Stack would delete its restored child again."""
    return [at for at, obj in known.items() if at.kind == names.STACK_KIND and ref in children_of(obj)]


async def _deleted_in(kube: Kube, registry: Registry, namespace: str) -> dict[Ref, Json]:
    await _require_lasting(kube, namespace)
    listing = await list_objects(kube, all_kinds(registry), namespace)
    if listing.forbidden and len(listing.forbidden) + len(listing.absent) == len(all_kinds(registry)):
        raise CommandError(f"you may not list asyncops objects in the namespace {namespace}")
    saved = [journalled(secret) async for secret in kube.list("v1", "Secret", namespace)]
    return {Ref.of(obj): obj for obj in saved if obj} | {
        ref: obj
        for ref, obj in sorted(listing.objects.items())
        if is_deleted(obj) and names.FINALIZER in (obj["metadata"].get("finalizers") or ())
    }


async def _require_lasting(kube: Kube, namespace: str) -> None:
    try:
        found = await kube.get(Ref("Namespace", "", namespace, "v1"))
    except KubeError as error:
        if error.status != 403:  # Kubernetes then refuses the journal, before any object is let go.
            raise
        return
    if found and is_deleted(found):
        raise CommandError(
            f"the namespace {namespace} is being deleted, so nothing can be made in it. To keep the Azure "
            f"resources, annotate each object with {names.SKIP}=true, and apply the manifests again once "
            "the namespace has gone."
        )
