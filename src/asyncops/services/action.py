"""The driver of an Action. For it, PUT is its one POST.

No read can tell whether a restart has happened. So `status.call` is saved with the intent, and is dropped
again only if Azure has certainly refused.
"""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from asyncops import catalogue
from asyncops.api import names
from asyncops.api.errors import InvalidSpec
from asyncops.api.names import Json
from asyncops.api.status import Call, Op, Problem, Reason, Status
from asyncops.arm.backend import ArmBackend, ArmWriter
from asyncops.armid import ArmId
from asyncops.catalogue.findings import nearest
from asyncops.clients.outside.action import PATH
from asyncops.controller.cache import Record
from asyncops.controller.cluster import ClusterWriter
from asyncops.controller.driver import DriftCheck, Request
from asyncops.controller.failures import without_advice
from asyncops.lifecycle import history
from asyncops.lifecycle.facts import Applied, Claim, Diff, Gate, Outputs, Seen, Want, unobserved
from asyncops.lifecycle.snapshot import Published, Receipt, Snapshot, Stop, waiting
from asyncops.lifecycle.table import Effect, Topic
from asyncops.resource import admission, ensure, freezes, poller, preconditions
from asyncops.resource.backend import Backends, connect
from asyncops.resource.desired import Desired
from asyncops.resource.inputs import Inputs, Prediction, unready
from asyncops.resource.manifest import Manifest, Types
from asyncops.resource.observed import Observed

_AGAIN = f"It is not sent again. To send it, set the annotation {names.RESET} to a new value."
_NAMED = 12


class ActionDriver:
    """Implements `Driver`."""

    def __init__(
        self, types: Types, arm: ArmBackend, backends: Backends, predict: Prediction | None = None
    ) -> None:
        self._types, self._arm, self._predict = types, arm, predict
        self._connect = partial(connect, backends)

    def want(self, obj: Json) -> Want:
        """The finalizer is added after the first status, so a finalizer with no status shows a lost one."""
        metadata = obj["metadata"]
        if metadata.get("deletionTimestamp"):
            return Want.ORPHAN
        if (metadata.get("annotations") or {}).get(names.SKIP) == "true":
            return Want.SKIP
        return Want.OBSERVE if Status.of(obj).made is None else Want.PRESENT

    async def observe(self, request: Request) -> Snapshot[Observed]:
        manifest, status = Manifest(request.obj, self._types, request.settings), request.status
        want, goal = self.want(request.obj), _goal(request)
        finalized = names.FINALIZER in (request.obj["metadata"].get("finalizers") or ())
        if status.made is None and finalized:
            lost = Problem(reason=Reason.OUTCOME_UNKNOWN, message="Its status was lost.")
            status = status.but(call=Call(goal=goal, error=lost))
        status = status.but(made=False)
        inputs = Inputs(manifest, request.redactor, self._predict)
        seen = Observed(
            request=request, manifest=manifest, status=status, inputs=inputs, connect=self._connect
        )
        if want in (Want.ORPHAN, Want.SKIP):
            return Snapshot(status=status, facts=unobserved(want), detail=seen)
        if status.operation or status.call is None or status.call.goal != goal:
            seen = await ensure.run(_TO_CALL, seen)
        if status.operation:
            seen = await _followed(seen)
        elif not finalized and not request.dry_run and not (seen.stop or seen.failure):
            return replace(_assess(seen.but(stop=waiting("Starting.")), goal), wake_at=request.clock.now())
        return _assess(seen, goal)

    async def resume(
        self, snapshot: Snapshot[Observed], effect: Effect, receipt: Receipt | None
    ) -> Snapshot[Observed]:
        raise AssertionError("an Action is observed whole, so no row asks for more")

    async def prepare(self, snapshot: Snapshot[Observed], effect: Effect, writer: ClusterWriter) -> None:
        seen, calls = snapshot.detail, self._writer(snapshot.detail)
        writer.cluster.locks.enter(seen.request.ref, seen.located[1])
        writer.exits.callback(calls.refund)
        await calls.reserve("PUT", seen.located[1], retry=seen.request.background)

    async def execute(
        self, snapshot: Snapshot[Observed], effect: Effect, writer: ClusterWriter
    ) -> Receipt | None:
        seen = snapshot.detail
        if effect is not Effect.PUT:
            return None
        assert seen.desired
        asked = seen.desired.body
        call = self._writer(seen).act(seen.located[1], asked["action"], asked.get("body"), asked["query"])
        return await poller.send(seen, snapshot.status, call)

    async def scan(self, resting: list[Record], check: DriftCheck) -> None:
        """What is done cannot drift."""

    def _writer(self, seen: Observed) -> ArmWriter:
        return self._arm.writer(seen.reader)  # type: ignore[arg-type]


def _goal(request: Request) -> str:
    """Only an edit or a reset makes a new goal, since a changed input is no reason to call again."""
    reset = (request.status.handled or {}).get("reset", "")
    return request.redactor.digest([request.obj["metadata"].get("generation", 1), reset])


async def _owner_takes_calls(seen: Observed) -> Observed:
    """An owner takes calls if it is Ready. A stopped one does too, or it could never be started."""
    owner, cache = seen.manifest.owner, seen.request.cluster.cache
    record = cache.get(owner) if owner else None
    stopped = record and record.reason == Reason.STOPPED and record.current and not record.deleting
    if owner and not stopped and (stop := unready(record, owner, seen.request.ref.namespace)):
        raise stop
    return seen


async def _desired_call(seen: Observed) -> Observed:
    asked, resource = seen.inputs.body(), seen.located[1]
    assert isinstance(resource, ArmId)
    if not re.fullmatch(PATH, str(asked.get("action"))):
        raise InvalidSpec("spec.action must be a name such as restart.")
    query = {key: str(value) for key, value in asked.get("query", {}).items() if key.lower() != "api-version"}
    query["api-version"] = asked.pop("apiVersion", None) or _api_version(resource, asked["action"])
    subject = admission.subject_of_action(resource.text, resource.type, asked)
    admission.require_allowed(seen.guardrails, subject, seen.inputs.unknown)
    return seen.but(desired=Desired(asked | {"query": query}, seen.manifest, seen.request.redactor, "", ()))


def _api_version(resource: ArmId, name: str) -> str:
    facts = catalogue.facts(resource.type)
    known = {action.path: action.api_version for action in (facts.actions if facts else ())}
    for path, api_version in known.items():
        if path.lower() == name.lower():
            return api_version
    near = nearest(name, known)
    offered = f"Did you mean {near}?" if near else f"It has: {', '.join(list(known)[:_NAMED]) or 'none'}."
    raise InvalidSpec(
        f"spec.action: the catalogue has no {name} for a {resource.type}. {offered} "
        "To send it all the same, set spec.apiVersion."
    )


async def _freeze(seen: Observed) -> Observed:
    request, resource = seen.request, seen.located[1]
    shown = (Status.of(each.load()).resource for each in request.cluster.cache.at(resource))
    return seen.but(freeze=await freezes.find(request, resource, next(filter(None, shown), {})))


_TO_CALL: list[ensure.Step] = [
    *ensure.TO_BE_PLACED,
    ("owner", _owner_takes_calls),
    ("inputs", preconditions.input_values),
    ("inputs", _desired_call),
    ("inputs", preconditions.inputs_ready),
    (None, _freeze),
]


async def _followed(seen: Observed) -> Observed:
    """Brings `status.call` up to date with the operation."""
    if seen.reader and not seen.failure:
        seen = await poller.poll(seen.but(id=ArmId.parse(seen.status.id or "")))
    operation = seen.status.operation
    assert operation
    if operation.outcome is Op.RUNNING and (seen.op is Op.RUNNING or not seen.reader or seen.failure):
        return seen.but(op=Op.RUNNING, failure=None)
    if operation.accepted is False:
        return seen.but(op=operation.outcome, status=seen.status.but(call=None))
    outcome = Op.UNKNOWN if operation.outcome is Op.RUNNING else operation.outcome
    call = Call(
        goal=operation.goal, outcome=outcome, error=None if outcome is Op.WRITTEN else operation.error
    )
    return seen.but(op=Op.NONE, status=seen.status.but(call=call))


def _assess(seen: Observed, goal: str) -> Snapshot[Observed]:
    status, stop, failure = seen.status, seen.stop, seen.failure
    call = status.call if status.call and status.call.goal == goal else None
    done = call is not None and call.outcome is Op.WRITTEN
    if call:
        stop, failure = None if done else _ended(call), None
    facts = replace(
        unobserved(Want.PRESENT, Seen.OK if done else Seen.ERROR if failure else Seen.ABSENT),
        op=seen.op,
        claim=Claim.OURS,
        diff=Diff.SAME if done else Diff.UNKNOWN,
        applied=Applied.YES if done else Applied.NO,
        deps=stop.gate if stop else Gate.READY,
        outputs=Outputs.READY,
        settled=True,
        due=history.due(status, goal, seen.request.clock.now()),
        serving=True,
        frozen=seen.freeze is not None,
    )
    problems: dict[Topic, Problem | None] = {
        "op": seen.op_problem,
        "seen": failure,
        "deps": stop.problem if stop else None,
        "frozen": seen.freeze.problem if seen.freeze else None,
    }
    credential = (
        seen.manifest.credential.name if seen.reader and seen.reader.uses_secret else status.credential
    )
    return Snapshot(
        status=status.but(id=seen.id.text) if seen.id and seen.desired else status,
        facts=facts,
        detail=seen,
        goal=goal,
        problems={topic: problem for topic, problem in problems.items() if problem},
        results=() if call and seen.op is Op.NONE else seen.results,
        published=Published(credential=credential),
        intended=Published(call=Call(goal=goal)),
        doing=f"Calling {seen.manifest.body.get('action')}.",
        wake_at=seen.freeze.until if seen.freeze else None,
    )


def _ended(call: Call) -> Stop:
    cause = without_advice(call.error.message) if call.error else "No answer was recorded."
    cause = cause.removesuffix(poller.READING_AFRESH)
    if call.outcome is Op.FAILED and call.error:
        return Stop(Gate.INVALID, call.error.reason, f"{cause} {_AGAIN}")
    return Stop(
        Gate.INVALID, Reason.OUTCOME_UNKNOWN, f"The call may or may not have been made. {cause} {_AGAIN}"
    )
