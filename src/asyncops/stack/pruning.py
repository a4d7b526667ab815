"""Holds back a Stack's pruning for an approval: by the deletion limit, or by `prune: OnApproval`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from asyncops.api import names
from asyncops.api.names import Json
from asyncops.api.status import Problem, Reason, Status
from asyncops.api.words import some
from asyncops.controller import holds
from asyncops.controller.driver import Request
from asyncops.kube.api import Ref
from asyncops.lifecycle.facts import Want
from asyncops.lifecycle.snapshot import Published
from asyncops.resource.manifest import Manifest, Types
from asyncops.stack.children import Children, annotation, digest
from asyncops.stack.inventory import ref_of
from asyncops.stack.removal import Wave
from asyncops.stack.walk import Walk
from asyncops.values.bodies import dig

_KEEP_DATA = ("PersistentVolumeClaim", "PersistentVolume", "StatefulSet", "CustomResourceDefinition")
_WITHIN_LIMIT = "-p"  # It ends the token of a hold that only a policy began.


@dataclass(frozen=True)
class Pruning:
    published: Published = field(default_factory=lambda: Published(deletion_token=None, pruning=None))
    held: frozenset[Ref] = frozenset()
    why: Problem | None = None

    def allowed(self, wave: Wave) -> Wave:
        """The part of a wave that may go now."""
        free = [live for live in wave.to_delete if Ref.of(live) not in self.held]
        return wave if len(free) == len(wave.to_delete) else replace(wave, to_delete=free, held=self.why)


async def judge(children: Children, types: Types, walk: Walk) -> Pruning:
    """Pruning goes in waves, which the limit would never see together. So it is judged whole, here.

    The token names this edition of the Stack and its Blueprint, and these very children, since a list
    that comes from a step can shrink again within one edition. It lasts until all are pruned.
    """
    request, leavers = children.request, walk.leavers
    status, limit = request.status, request.settings.deletion_limit
    if not leavers:
        return Pruning()
    source, generation = walk.blueprint.get("metadata", {}), request.obj["metadata"].get("generation")
    edition = digest([status.uid, generation, source.get("uid"), source.get("generation")])
    listed = ["/".join(ref_of(child)[:3]) for child in leavers]
    ongoing = (status.deletion_token or "").startswith(edition) and {*listed} <= {*(status.pruning or ())}
    fresh = f"{edition}-{digest(sorted(child.uid or '' for child in leavers))[:8]}"
    count = len(holds.with_descendants(request.cluster.cache, holds.ours(leavers)))
    if limit is None or count <= limit:
        fresh += _WITHIN_LIMIT
    token = status.deletion_token if ongoing and status.deletion_token else fresh
    published = Published(deletion_token=token, pruning=listed)
    if annotation(request.obj, names.APPROVE_DELETION) == token:
        return Pruning(published)
    guarded = await needing_approval(children, types, walk)
    by_policy = guarded or _asks_approval(walk.blueprint) or token.endswith(_WITHIN_LIMIT)
    held_by_limit = ongoing and not by_policy
    if limit is not None and (count > limit or held_by_limit):
        why = _held(request, f"It would prune more objects than the limit of {limit}.")
        return Pruning(published, frozenset(map(ref_of, leavers)), why)
    if guarded:
        causes = some(dict.fromkeys(guarded.values()))
        why = _held(request, f"It would prune {some(map(str, guarded))}, and {causes}.")
        return Pruning(published, _with_inputs(request, types, list(guarded)), why)
    return Pruning()


async def needing_approval(children: Children, types: Types, walk: Walk) -> dict[Ref, str]:
    """The children that `prune: OnApproval` holds, each with the cause.

    Pruning an inner Stack deletes all its children, so the policy of its own Blueprint counts too.
    """
    request, guarded = children.request, {}
    for ref in map(ref_of, walk.leavers):
        if _asks_approval(walk.blueprint) and _loses_data(request, types, ref):
            guarded[ref] = "its Blueprint has prune: OnApproval"
        elif _is_stack(ref) and (cause := await _inner_cause(children, types, ref)):
            guarded[ref] = cause
    return guarded


async def _inner_cause(children: Children, types: Types, stack: Ref) -> str | None:
    """Why this Stack, or one within it, guards its data. A Blueprint that is gone may have asked for that."""
    request = children.request
    for ref in filter(_is_stack, _going_with(request, stack)):
        if (record := request.cluster.cache.get(ref)) and _loses_data(request, types, ref):
            source = Ref("Blueprint", "", record.load()["spec"]["blueprint"])
            if (blueprint := await children.read(source)) is None:
                return f"{source} is gone, which may have had prune: OnApproval"
            if _asks_approval(blueprint):
                return f"{source} has prune: OnApproval"
    return None


def _asks_approval(blueprint: Json) -> bool:
    return bool(dig(blueprint, "spec.prune") == "OnApproval")


def _is_stack(ref: Ref) -> bool:
    return (ref.api_version, ref.kind) == (names.API_VERSION, names.STACK_KIND)


def _going_with(request: Request, ref: Ref, within: frozenset[Ref] = frozenset()) -> Iterator[Ref]:
    """The object and, if it is a Stack, all that its deletion would delete."""
    yield ref
    record = request.cluster.cache.get(ref) if _is_stack(ref) and ref not in within else None
    if record and not record.deleting and annotation(obj := record.load(), names.SKIP) != "true":
        for child in Status.of(obj).children or ():
            yield from _going_with(request, ref_of(child), within | {ref})


def _loses_data(request: Request, types: Types, ref: Ref) -> bool:
    return any(_is_stateful(request, types, each) for each in _going_with(request, ref))


def _is_stateful(request: Request, types: Types, ref: Ref) -> bool:
    """Whether the object itself may hold data. Of another operator's kind, that has to be assumed."""
    if ref.api_version != names.API_VERSION:
        group = ref.api_version.rpartition("/")[0]
        return ref.kind in _KEEP_DATA or ("." in group and not group.endswith(".k8s.io"))
    record = request.cluster.cache.get(ref)
    if record is None:  # The cache has nothing of a namespace that is no longer served.
        return bool(ref.namespace) and not request.settings.serves(ref.namespace)
    if record.deleting or _is_stack(ref):
        return False
    obj = record.load()
    deleted: Json = {**obj, "metadata": {**obj["metadata"], "deletionTimestamp": "now"}}
    manifest = Manifest(deleted, types, request.settings)
    return manifest.want is not Want.ORPHAN and (manifest.stateful or manifest.deletion == "Cascade")


def _with_inputs(request: Request, types: Types, refs: list[Ref]) -> frozenset[Ref]:
    """A child that is held needs its owner and its inputs, even if no step says that it comes after them."""
    found, pending = set(), list(holds.with_descendants(request.cluster.cache, refs))
    while pending:
        if (ref := pending.pop()) not in found:
            found.add(ref)
            if ref.kind in types.kinds and (record := request.cluster.cache.get(ref)):
                pending += Manifest(record.load(), types, request.settings).inputs.values()
    return frozenset(found)


def _held(request: Request, cause: str) -> Problem:
    message = (
        f"{cause} To keep them, revert the change. "
        f"To go on, run `asyncops approve --deletions -n {request.ref.namespace}`."
    )
    return Problem(reason=Reason.DELETION_HELD, message=message)
