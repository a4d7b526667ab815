"""The driver of a Stack. For it, PUT applies and prunes children, and DELETE deletes a wave of them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from asyncops.api import names
from asyncops.api.errors import Advice
from asyncops.api.names import Json
from asyncops.api.status import Op, Problem, Reason
from asyncops.controller import holds
from asyncops.controller.cache import Record
from asyncops.controller.cluster import ClusterWriter
from asyncops.controller.driver import DriftCheck, Request
from asyncops.kube.api import Conflict, KubeError, Ref, unchanged, version
from asyncops.lifecycle.facts import Want
from asyncops.lifecycle.snapshot import Receipt, Snapshot, Stop
from asyncops.lifecycle.table import CALLS, Effect
from asyncops.resource.manifest import Types
from asyncops.stack.assessment import Work, assess
from asyncops.stack.children import RETIRED, Children, annotation, conditional, refusal
from asyncops.stack.handover import Handover, next_handover
from asyncops.stack.pruning import Pruning, judge
from asyncops.stack.removal import Wave, in_use, next_wave, readers
from asyncops.stack.walk import Visit, Walk

_ANNOTATIONS = "/metadata/annotations"


class StackDriver:
    """Implements `Driver`."""

    def __init__(self, types: Types) -> None:
        self._types = types
        self._verified: dict[Ref, int] = {}

    def want(self, obj: Json) -> Want:
        metadata, skipped = obj["metadata"], annotation(obj, names.SKIP) == "true"
        if not metadata.get("deletionTimestamp"):
            return Want.SKIP if skipped else Want.PRESENT
        return Want.ORPHAN if skipped or "orphan" in (metadata.get("finalizers") or ()) else Want.DELETE

    async def observe(self, request: Request) -> Snapshot[Work]:
        want, children = self.want(request.obj), Children(request, self._verified)
        walk, wave, handover = Walk(request, children), Wave(), Handover()
        if want is Want.DELETE and (hold := _hold(request)):
            return holds.holding(request, hold, Work(request, children, handover))
        # A deletion needs the Blueprint only if status, and the inventory with it, was lost.
        if want is Want.PRESENT or (want is not Want.SKIP and request.status.children is None):
            await walk.run()
        if want is Want.PRESENT:
            handover = await next_handover(children, self._types, walk)
        users = (
            readers(request.cluster.cache, request.ref, walk.inventory.children)
            if want is Want.DELETE
            else []
        )
        try:
            if users:
                wave = Wave(in_use=in_use(request.ref, users))
            elif want in (Want.PRESENT, Want.DELETE) and not (handover.touched or handover.awaited):
                unwanted = walk.unwanted() if want is Want.PRESENT else walk.inventory.children
                wave = await next_wave(request, children, walk.inventory, unwanted)
        except Stop as stop:  # A child that is to go cannot be read.
            wave = Wave(unreadable=stop.problem)
        pruning = await judge(children, self._types, walk) if want is Want.PRESENT else Pruning()
        snapshot = assess(Work(request, children, handover), want, walk, pruning.allowed(wave))
        return replace(snapshot, published=snapshot.published | pruning.published)

    async def resume(
        self, snapshot: Snapshot[Work], effect: Effect, receipt: Receipt | None
    ) -> Snapshot[Work]:
        raise AssertionError("a Stack is observed whole, so no row asks for more")

    async def prepare(self, snapshot: Snapshot[Work], effect: Effect, writer: ClusterWriter) -> None:
        if effect is Effect.PUT and (snapshot.detail.to_delete or snapshot.detail.handover.to_replace):
            writer.cluster.require_listed()  # What an inner Stack would take with it is judged by the cache.
            await writer.confirm_reads()
        if effect is Effect.DELETE and snapshot.status.output_values:
            await _confirm_unread(snapshot, writer)

    async def execute(
        self, snapshot: Snapshot[Work], effect: Effect, writer: ClusterWriter
    ) -> Receipt | None:
        """One child that is refused does not hold back the others."""
        work, problems = snapshot.detail, []
        if effect not in CALLS:
            await self._disown(work, writer)
            return None
        for document in work.handover.to_save:
            try:
                await writer.save(document)
            except KubeError as error:  # A successor must not go ahead without its password.
                return _receipt(effect, [_explain(work.request, document, error)])
        for live in (*work.handover.to_retire, *work.handover.to_restore):
            try:
                await _set_retired(work.children, writer, live, retired=live in work.handover.to_retire)
            except KubeError as error:
                problems.append(_explain(work.request, live, error))
        for visit in work.to_apply:
            try:
                await _apply(work.children, writer, visit)
            except KubeError as error:
                problems.append(_explain(work.request, visit.wanted, error).but(step=visit.step.name))
        for live in (*work.handover.to_replace, *work.to_delete):
            try:
                self._verified.pop(Ref.of(live), None)
                await writer.delete(live)
            except KubeError as error:
                problems.append(_explain(work.request, live, error, "Deleting: "))
        return _receipt(effect, problems)

    async def scan(self, resting: list[Record], check: DriftCheck) -> None:
        for record in resting:
            check(record, None)

    async def _disown(self, work: Work, writer: ClusterWriter) -> None:
        """This keeps Kubernetes from deleting, with the Stack, the children that are left."""
        for ref in work.owned:
            self._verified.pop(ref, None)
            with suppress(Stop):  # A right that was taken away must not hold a Stack that is let go.
                live = (
                    await work.children.read(ref, fresh=True)
                    if ref.namespace == work.request.ref.namespace
                    else None
                )
                owners = (live["metadata"].get("ownerReferences") or []) if live else []
                if (
                    live
                    and (others := [each for each in owners if each["uid"] != work.request.status.uid])
                    != owners
                ):
                    await writer.patch(
                        ref,
                        unchanged(live),
                        {"op": "add", "path": "/metadata/ownerReferences", "value": others},
                    )


def _hold(request: Request) -> holds.Hold | None:
    own = request.cluster.cache.get(request.ref)
    if own and holds.is_under_way(own):
        return None
    return holds.find(request, None, stateful=False)


async def _confirm_unread(snapshot: Snapshot[Work], writer: ClusterWriter) -> None:
    """The cache may not have heard yet of an object that reads the Stack's outputs."""
    cluster, ref = writer.cluster, snapshot.detail.request.ref
    cluster.require_listed()
    await cluster.catch_up("" if snapshot.detail.request.obj["spec"].get("share") else ref.namespace)
    if readers(cluster.cache, ref, snapshot.status.children or ()):
        raise Conflict(409, "an object has come to depend on it")


def _receipt(effect: Effect, problems: list[Problem]) -> Receipt:
    if problems:
        return Receipt(Op.REFUSED if problems[0].transient else Op.FAILED, problems[0], accepted=True)
    return Receipt(Op.WRITTEN if effect is Effect.PUT else Op.REMOVED, accepted=True)


async def _set_retired(children: Children, writer: ClusterWriter, live: Json, *, retired: bool) -> None:
    """A child that has changed since it was read is left for the next pass to judge."""
    change = {"op": "add", "value": "true"} if retired else {"op": "remove"}
    keys = [key for key in (names.SKIP, RETIRED) if retired or annotation(live, key) is not None]
    # A child whose annotations were stripped needs the map first.
    room = [] if live["metadata"].get("annotations") else [{"op": "add", "path": _ANNOTATIONS, "value": {}}]
    changes = (change | {"path": f"{_ANNOTATIONS}/{key.replace('/', '~1')}"} for key in keys)
    try:
        await writer.patch(Ref.of(live), unchanged(live), *room, *changes)
    except Conflict:
        latest = await children.read(Ref.of(live), fresh=True)
        if latest and version(latest) == version(live):
            raise


async def _apply(children: Children, writer: ClusterWriter, visit: Visit) -> None:
    """A child that has changed since it was read is left for the next pass to judge."""
    try:
        children.note_applied(visit.wanted, await writer.apply(conditional(visit.wanted, visit.live)))
    except Conflict:
        latest = await children.read(Ref.of(visit.wanted), fresh=True)
        if (latest and version(latest)) == (visit.live and version(visit.live)):
            raise


def _explain(request: Request, obj: Json, error: KubeError, prefix: str = "") -> Problem:
    reason, message = refusal(Ref.of(obj), error)
    if obj["kind"] == "Secret":
        request.redactor.add([obj.get("data"), obj.get("stringData")])
    advice = Advice.RETRY if reason is Reason.DEPENDENCY_NOT_READY else Advice.WAIT
    return Problem(reason=reason, message=request.redactor.redact(prefix + message), advice=advice)
