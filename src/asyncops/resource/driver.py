"""The driver of an external resource.

It observes by the ensure chain, and carries out the table's effects.
"""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from asyncops import metrics
from asyncops.api import names
from asyncops.api.errors import (
    BackendError,
    CredentialError,
    InvalidSpec,
    NotYet,
    Postponed,
    UnreadableStatus,
)
from asyncops.api.names import Json
from asyncops.api.observation import Observation, Presence
from asyncops.api.status import TWIN, Op, Problem, Reason
from asyncops.controller import holds
from asyncops.controller.cache import Record
from asyncops.controller.cluster import ClusterWriter
from asyncops.controller.driver import DriftCheck, Request
from asyncops.kube.api import Conflict
from asyncops.lifecycle import history
from asyncops.lifecycle.facts import Applied, Seen, Want, unobserved
from asyncops.lifecycle.snapshot import Receipt, Snapshot
from asyncops.lifecycle.table import Effect
from asyncops.resource import ensure, guards, outputs, passwords, poller, update, vaulted
from asyncops.resource.assessment import assess
from asyncops.resource.backend import (
    Backend,
    Backends,
    Method,
    Progress,
    VaultEntry,
    Vaults,
    Writer,
    connect,
)
from asyncops.resource.inputs import Inputs, Prediction
from asyncops.resource.manifest import Manifest, Types
from asyncops.resource.observed import Observed
from asyncops.settings import Settings

_LOOKS = {
    Effect.READ: ensure.READ,
    Effect.RESERVE: ensure.READ,
    Effect.INSPECT: ensure.INSPECT,
    Effect.CHECK_OUTPUTS: ensure.CHECK_OUTPUTS,
}


class ResourceDriver:
    """Implements `Driver`."""

    def __init__(
        self,
        types: Types,
        settings: Settings,
        backends: Backends,
        predict: Prediction | None = None,
        vaults: Vaults | None = None,
    ) -> None:
        self._types, self._settings, self._backends, self._predict = types, settings, backends, predict
        self._vaults = vaults

    def want(self, obj: Json) -> Want:
        return Manifest(obj, self._types, self._settings).want

    async def observe(self, request: Request) -> Snapshot[Observed]:
        manifest = Manifest(request.obj, self._types, self._settings)
        try:
            pinned = self._types.parse_id(request.status.id, request.ref.kind) if request.status.id else None
        except ValueError:
            if manifest.want is not Want.ORPHAN:
                raise UnreadableStatus.at("id") from None
            pinned = None
        seen = Observed(
            request=request,
            manifest=manifest,
            status=request.status,
            inputs=Inputs(manifest, request.redactor, self._predict),
            connect=partial(connect, self._backends),
            differs=self._vaults.differs if self._vaults else vaulted.no_vaults,
            id=pinned,
        )
        if hold := _hold(request, manifest):
            return holds.holding(request, hold, seen)
        if manifest.want in (Want.ORPHAN, Want.SKIP):
            return Snapshot(status=request.status, facts=unobserved(manifest.want), detail=seen)
        seen = await ensure.run(ensure.TO_BE_DELETED if manifest.deleted else ensure.TO_BE_PRESENT, seen)
        if seen.out_of_reach:
            events = [(Reason.DENIED.value, seen.out_of_reach.message)]
            return Snapshot(status=request.status, facts=unobserved(Want.ORPHAN), detail=seen, events=events)
        seen = await ensure.run(ensure.POLL, seen)
        if seen.status.operation and seen.reader and seen.id and seen.op in (Op.NONE, Op.WRITTEN, Op.REMOVED):
            seen = await ensure.run(ensure.READ, seen)
        return assess(seen)

    async def resume(
        self, snapshot: Snapshot[Observed], effect: Effect, receipt: Receipt | None
    ) -> Snapshot[Observed]:
        seen, problem = snapshot.detail, receipt.problem if receipt else None
        if effect is Effect.HOLD_CREDENTIAL:
            return assess(seen.but(loose_credential=False))
        if effect is Effect.WRITE_OUTPUTS and seen.outputs:
            return assess(await ensure.run(ensure.ROTATION, seen.but(outputs=seen.outputs.written(problem))))
        if effect is Effect.GENERATE:
            raise Postponed("Generating a password.", 0)
        return assess(await ensure.run(_LOOKS[effect], seen.but(failure=problem)))

    async def prepare(self, snapshot: Snapshot[Observed], effect: Effect, writer: ClusterWriter) -> None:
        seen = snapshot.detail
        if effect is not Effect.HOOK:
            await self._reserve(seen, "DELETE" if effect is Effect.DELETE else "PUT", writer)
        if effect is Effect.ROTATE:  # The outputs must really have left the key that is to go.
            await writer.confirm_reads()
        if effect is Effect.DELETE:
            await _confirm_others(seen, writer)

    async def execute(
        self, snapshot: Snapshot[Observed], effect: Effect, writer: ClusterWriter
    ) -> Receipt | None:
        seen, cluster = snapshot.detail, snapshot.detail.request.cluster
        match effect:
            case Effect.PUT | Effect.DELETE | Effect.HOOK | Effect.ROTATE:
                return await poller.send(seen, snapshot.status, self._call(snapshot, effect))
            case Effect.RESERVE:
                try:
                    await self._reserve(seen, "PUT", writer)
                except Postponed:
                    raise
                except Exception as error:
                    return Receipt(Op.FAILED, seen.request.describe(error))
            case Effect.HOLD_CREDENTIAL:  # Deleting a namespace must leave the means to empty Azure.
                if secret := await cluster.get(seen.manifest.credential):
                    await writer.add_finalizer(secret, names.CREDENTIAL_FINALIZER)
            case Effect.GENERATE if seen.rotation and seen.rotation.secret:
                await writer.save(seen.rotation.secret)
            case Effect.GENERATE:
                await passwords.generate(cluster, writer, seen.manifest, seen.inputs.ungenerated)
            case Effect.WRITE_OUTPUTS if seen.outputs:
                return Receipt(
                    Op.WRITTEN, await outputs.write(writer, seen.outputs, partial(self._to_vault, seen))
                )
            case Effect.DISCARD:
                for entry in await vaulted.leaving(seen.request, seen.manifest, seen.status.outputs or ()):
                    if refusal := await self._to_vault(seen, entry):
                        raise NotYet(f"Its output {entry} cannot be deleted yet. {refusal.message}")
                await passwords.discard(cluster, writer, seen.manifest)
        return None

    async def scan(self, resting: list[Record], check: DriftCheck) -> None:
        shares: dict[Backend, list[Record]] = defaultdict(list)
        for record in resting:
            shares[self._backends[record.ref.kind]].append(record)
        for backend, records in shares.items():
            await backend.scan(records, check)

    async def _to_vault(self, seen: Observed, entry: VaultEntry) -> Problem | None:
        assert self._vaults
        try:
            await self._vaults.write(seen.request, seen.manifest, entry)
        except (BackendError, CredentialError, InvalidSpec, NotYet) as error:
            return seen.request.describe(error)
        return None

    def _writer(self, seen: Observed) -> Writer:
        return self._backends[seen.request.ref.kind].writer(seen.reader)

    async def _reserve(self, seen: Observed, method: Method, cluster: ClusterWriter) -> None:
        request, resource, writer = seen.request, seen.located[1], self._writer(seen)
        cluster.cluster.locks.enter(request.ref, resource)
        cluster.exits.callback(writer.refund)
        await writer.reserve(method, resource, retry=request.background and not request.resting)

    async def _call(self, snapshot: Snapshot[Observed], effect: Effect) -> Progress:
        seen = snapshot.detail
        writer, resource, live = self._writer(seen), seen.located[1], seen.live
        assert live
        if effect is Effect.DELETE:
            return await writer.delete(resource)
        if effect is Effect.HOOK:
            await writer.hook("DELETE" if live.presence is Presence.ABSENT else "PUT", resource, live)
            return Progress("done")
        if effect is Effect.ROTATE:
            pair, record = seen.manifest.kind.key_pair, snapshot.status.rotation
            assert pair and record
            return await writer.act(
                resource, pair.action, {pair.parameter: pair.values[1 - (record.active or 0)]}, {}
            )
        assert seen.desired and snapshot.status.operation
        if snapshot.status.operation.part == TWIN and (twin := seen.located[0].twin(resource)):
            return await writer.put(twin, seen.desired.body, Observation(Presence.ABSENT))
        if snapshot.facts.seen is Seen.ABSENT or seen.comparison is None:
            return await writer.put(resource, seen.desired.body, live)
        if snapshot.facts.applied is Applied.YES and snapshot.facts.op is Op.NONE:
            metrics.DRIFT.labels(seen.request.ref.kind).inc()
        body = next_update(seen).body
        tagged = await writer.tag(resource, body.get("tags") or {}, live) if writes_only_tags(seen) else None
        return tagged or await writer.put(resource, body, live)


def _hold(request: Request, manifest: Manifest) -> holds.Hold | None:
    """An object that would leave its resource is held too, since its outputs would go."""
    skipped = manifest.annotations.get(names.SKIP) == "true"
    if (
        not manifest.deleted
        or skipped
        or manifest.want is Want.PROTECT
        or history.may_have_deleted(request.status)
    ):
        return None
    return holds.find(
        request, manifest.deletion_grace, stateful=manifest.stateful and manifest.want is Want.DELETE
    )


def next_update(seen: Observed) -> update.Update:
    assert seen.desired and seen.comparison and seen.live
    if (
        seen.live.presence is Presence.BROKEN
        and not seen.status.existed
        and not seen.manifest.spec.policy.adopt
    ):
        return update.Update(seen.desired.body)  # Our create failed, and may have left anything behind.
    attempt = history.attempts(seen.status, seen.goal)
    return update.build(
        seen.desired,
        seen.comparison,
        seen.live.body,
        seen.writable,
        attempt,
        whole=seen.live.presence is not Presence.OK,
    )


def writes_only_tags(seen: Observed) -> bool:
    """If Azure has not applied the tags, the two ways of writing them take turns."""
    retry, healthy = seen.status.retry, seen.live is not None and seen.live.presence is Presence.OK
    other_way = (
        retry and retry.error.reason is Reason.NOT_APPLIED and history.attempts(seen.status, seen.goal) % 2
    )
    plain = healthy and seen.located[0].writes_plainly and not other_way
    return bool(plain and seen.comparison and update.only_tags(seen.comparison))


async def _confirm_others(seen: Observed, writer: ClusterWriter) -> None:
    """Saving the intent checks this object's own version. This checks the others that a DELETE rests on."""
    cluster, manifest, resource = writer.cluster, seen.manifest, seen.located[1]
    cluster.require_listed()
    if not manifest.deleted:
        await writer.confirm_reads()
        for ref in seen.inspected or ():
            await cluster.refresh(ref)
    elif manifest.spec.share:
        await cluster.catch_up("")
    elif manifest.stateful or not resource.ancestors:
        await cluster.catch_up(manifest.ref.namespace)
    if manifest.deleted and guards.dependents(cluster.cache, manifest.ref):
        raise Conflict(409, "an object has come to depend on it")
    if guards.requests_beneath(cluster.cache, resource) != seen.inspected:
        raise Conflict(409, "an object beneath it has changed")
