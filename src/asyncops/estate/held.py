"""The deletions that are held in a namespace, what each would destroy, and the writes that approve them."""

from __future__ import annotations

from dataclasses import dataclass

from asyncops.api import names
from asyncops.api.errors import CommandError
from asyncops.api.names import Json
from asyncops.api.status import Reason, Status
from asyncops.clients.registry import Registry
from asyncops.estate.editing import annotate, edition, retry_on_conflict
from asyncops.estate.graph import children_of
from asyncops.estate.objects import ANY_SETTINGS, all_kinds, list_objects
from asyncops.estate.restorable import PINNED, is_deleted
from asyncops.kube.api import Kube, Ref
from asyncops.lifecycle.facts import Want
from asyncops.resource.manifest import Manifest
from asyncops.stack.children import annotation
from asyncops.stack.inventory import ref_of


@dataclass
class Held:
    obj: Json
    losses: list[str]
    """What approving it would do, a sentence for each."""


async def find(kube: Kube, registry: Registry, namespace: str) -> list[Held]:
    listing = await list_objects(kube, all_kinds(registry), namespace)
    return [
        Held(obj, await _losses(kube, registry, obj))
        for _, obj in sorted(listing.objects.items())
        if _token(obj) not in (None, annotation(obj, names.APPROVE_DELETION))
    ]


async def approve(kube: Kube, shown: list[Held]) -> None:
    """Writes the approvals, unless something has changed since it was shown."""
    for each in shown:
        await _as_shown(kube, each.obj)
    for each in shown:
        await _annotate(kube, each.obj)


def _token(obj: Json) -> str | None:
    status = Status.of(obj)
    return status.deletion_token if status.ready and status.ready.reason == Reason.DELETION_HELD else None


async def _as_shown(kube: Kube, shown: Json) -> Json | None:
    """An object that has gone meanwhile needs no approval."""

    def substance(obj: Json) -> object:
        return edition(obj), Status.of(obj).deletion_token, annotation(obj, PINNED)

    obj = await kube.get(Ref.of(shown))
    if obj and substance(obj) != substance(shown):
        raise CommandError(f"{Ref.of(shown)} has changed. Run this again.")
    return obj


@retry_on_conflict
async def _annotate(kube: Kube, shown: Json) -> None:
    if obj := await _as_shown(kube, shown):
        await annotate(kube, obj, names.APPROVE_DELETION, _token(shown))


async def _losses(kube: Kube, registry: Registry, obj: Json, *, whole: bool = False) -> list[str]:
    """With `whole`, a Stack loses all its children though it is not deleted yet, as an inner one does."""
    if obj["kind"] != names.STACK_KIND:
        return _own_losses(registry, obj)
    lines = []
    for ref in children_of(obj) if is_deleted(obj) or whole else _pruned(Status.of(obj)):
        lines.append(f"Deletes {ref}.")
        ours = ref.api_version == names.API_VERSION and ref.kind in (*registry.kinds, names.STACK_KIND)
        child = await kube.get(ref) if ours else None
        if child and not (ref.kind == names.STACK_KIND and annotation(child, names.SKIP) == "true"):
            lines += [f"  {line}" for line in await _losses(kube, registry, child, whole=True)]
    return lines


def _own_losses(registry: Registry, obj: Json) -> list[str]:
    deleted = {**obj, "metadata": {"deletionTimestamp": "now", **obj["metadata"]}}
    manifest, status = Manifest(deleted, registry, ANY_SETTINGS), Status.of(obj)
    if manifest.want is Want.DELETE and status.id:
        rest = ", and whatever else it holds" if manifest.deletion == "Cascade" else ""
        lines = [f"Destroys {status.id}{rest}"]
    else:
        lines = ["Azure is left as it is."]
    return lines + [f"Deletes its output {name}." for name in status.outputs or ()]


def _pruned(status: Status) -> list[Ref]:
    listed = set(status.pruning or ())
    return [ref for ref in map(ref_of, status.children or ()) if "/".join(ref[:3]) in listed]
