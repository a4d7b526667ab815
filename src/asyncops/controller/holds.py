"""Holds back a deletion that nobody may have meant."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from asyncops.api import names
from asyncops.api.names import Json
from asyncops.api.status import Child, Problem, Reason, State
from asyncops.clock import timestamp
from asyncops.controller.cache import Cache, Record
from asyncops.controller.driver import Request
from asyncops.kube.api import Ref
from asyncops.lifecycle.facts import Want, unobserved
from asyncops.lifecycle.snapshot import Detail, Published, Snapshot
from asyncops.values.bodies import dig

QUIET = 30  # Under a limit, deletions wait until none has come for this long, so the first are counted too.
TOGETHER = 300  # Deletions that are at most this many seconds apart count as one batch.


class Hold(NamedTuple):
    problem: Problem
    why: str
    until: float | None
    """When it ends by itself. With none, it lasts until someone approves or restores."""


def find(request: Request, grace: float | None, *, stateful: bool) -> Hold | None:
    cache, settings, now = request.cluster.cache, request.settings, request.clock.now()
    own, stack = cache.get(request.ref), next(enclosing_stacks(request), None)
    if request.dry_run or own is None or own.approved or not own.finalized:
        return None
    if request.status.held:
        return _hold(request, request.status.held)
    if stateful and (lost := _lost_stack(request)):
        return _hold(request, f"Kubernetes deleted it because its owner {lost} is gone or was made anew.")
    # A Stack that is past its own hold deletes its children in waves, which do not wait again.
    if stack and (_approves(stack, request.ref) or (is_under_way(stack) and grace is None)):
        return None
    since = own.deleted_at or now
    until = since + (settings.deletion_grace if grace is None else grace)
    if settings.deletion_limit is not None:
        together = batch(request, since)
        counted = (each.ref for each in together[: settings.deletion_limit + 1])
        if len(with_descendants(cache, counted)) > settings.deletion_limit:
            return _hold(
                request, f"More objects were deleted together than the limit of {settings.deletion_limit}."
            )
        until = max(until, max((each.deleted_at or since for each in together), default=since) + QUIET)
    return _hold(request, "It was deleted.", until) if max(now, since) < until else None


def with_descendants(cache: Cache, refs: Iterable[Ref]) -> set[Ref]:
    """These objects, and those of our kinds that the Stacks among them would take along."""
    found, pending = set(), list(refs)
    while pending:
        if (ref := pending.pop()) not in found:
            found.add(ref)
            pending += record.children if (record := cache.get(ref)) else ()
    return found


def ours(children: Iterable[Child]) -> list[Ref]:
    return [
        Ref(each.kind, each.namespace or "", each.name)
        for each in children
        if each.api_version == names.API_VERSION
    ]


def _approves(stack: Record, child: Ref) -> bool:
    """An approved pruning covers only the children that are pruned."""
    return stack.approved and (
        stack.deleting or "/".join(child[:3]) in (dig(stack.load(), "status.pruning") or ())
    )


def is_under_way(stack: Record) -> bool:
    return stack.deleting and stack.state == State.DELETING and stack.reason != Reason.DELETION_HELD


def holding(request: Request, hold: Hold, detail: Detail) -> Snapshot[Detail]:
    """What is observed of a held object. Nothing is asked of anyone."""
    return Snapshot(
        status=request.status,
        facts=unobserved(Want.HELD),
        detail=detail,
        problems={"consent": hold.problem},
        published=Published(held=None if hold.until else hold.why, deletion_token=request.status.uid),
        wake_at=hold.until,
    )


def batch(request: Request, at: float) -> list[Record]:
    """The objects of the namespace that were deleted at about that time, and that nobody has approved."""
    deleted = request.cluster.cache.deleted_in(request.ref.namespace)
    return [each for each in deleted if not each.approved and abs((each.deleted_at or at) - at) <= TOGETHER]


def _hold(request: Request, why: str, until: float | None = None) -> Hold:
    ref, ends = request.ref, f" until {timestamp(until)}" if until else ""
    message = (
        f"{why} Nothing is touched{ends}. To keep it, run `asyncops restore {ref} -n {ref.namespace}`. "
        f"To go on, run `asyncops approve --deletions -n {ref.namespace}`."
    )
    return Hold(Problem(reason=Reason.DELETION_HELD, message=message), why, until)


def enclosing_stacks(request: Request) -> Iterator[Record]:
    """The Stack that made the object, the one that made that Stack, and so on."""
    obj, visited = request.obj, set()
    while True:
        labels: Json = obj["metadata"].get("labels") or {}
        if "_" in (name := labels.get(names.STACK, "")):  # A name that is too long for a label is annotated.
            name = (obj["metadata"].get("annotations") or {}).get(names.STACK, "")
        ref = Ref(names.STACK_KIND, labels.get(names.STACK_NAMESPACE, ""), name)
        if ref in visited or (record := request.cluster.cache.get(ref)) is None:
            return
        yield record
        visited.add(ref)
        obj = record.load()


def _lost_stack(request: Request) -> Ref | None:
    """A Stack that means to delete a child stays until that child has gone. A restored one has a new uid."""
    for owner in request.obj["metadata"].get("ownerReferences") or ():
        if (owner["apiVersion"], owner["kind"]) == (names.API_VERSION, names.STACK_KIND):
            ref = Ref(names.STACK_KIND, request.ref.namespace, owner["name"])
            record = request.cluster.cache.get(ref)
            if record is None or record.uid != owner["uid"]:
                return ref
    return None
