"""Replaces deleted objects by live ones, since Kubernetes cannot take a deletion back.

Each round reads how far every object has come, so another run can go on after any write.
"""

from __future__ import annotations

import base64
from contextlib import suppress

import orjson

from asyncops.api import names
from asyncops.api.names import VAULT_SECRET_KIND, Json
from asyncops.api.status import Status
from asyncops.clock import Clock, timestamp
from asyncops.estate.editing import set_metadata
from asyncops.estate.graph import children_of
from asyncops.estate.restorable import PINNED, Restorable, is_deleted, journalled, refusal
from asyncops.kube.api import Conflict, Kube, Ref
from asyncops.resource import journal
from asyncops.stack.children import annotation
from asyncops.values.times import parse_time

MADE = "restore.asyncops.io/made"  # It marks a new object until its fields have their old managers back.
PIN_SECONDS = 3600
_STACK_SECONDS = 10
_FREEZE = (names.FROZEN_UNTIL, names.FROZEN_REASON)


class Restoration:
    def __init__(self, kube: Kube, clock: Clock, found: Restorable) -> None:
        self._kube, self._clock = kube, clock
        self._shown = {ref: obj["metadata"]["uid"] for ref, obj in found.objects.items()}
        self._gone_since: dict[Ref, float] = {}
        self.waiting = dict.fromkeys(found.objects, "It keeps changing.")
        self.failed = dict(found.refused)
        self.restored: list[Ref] = []

    async def run(self, patience: float) -> None:
        """It gives up when nothing has moved for `patience` seconds."""
        moved, before = self._clock.now(), dict(self.waiting)
        while not await self.step() and self._clock.now() - moved < patience:
            if self.waiting != before:
                moved, before = self._clock.now(), dict(self.waiting)
            await self._clock.sleep(0.5)

    async def step(self) -> bool:
        """Returns whether all is done."""
        # An object that goes may be all that kept another from being deleted, so all are frozen first.
        with suppress(Conflict):
            old = [obj for ref in list(self.waiting) if (obj := await self._pin(ref))]
            for obj in old:
                await self._save(obj)
                await self._disown(obj)
            if any([await self._add_children(obj) for obj in old]):
                return False
            for obj in sorted(old, key=lambda each: each["kind"] != names.STACK_KIND):
                await self._let_go(obj)
        for ref in sorted(self.waiting, key=lambda each: each.kind == names.STACK_KIND):
            with suppress(Conflict):
                await self._bring_back(ref)
        return not self.waiting

    async def _pin(self, ref: Ref) -> Json | None:
        """The operator saves its intent before a DELETE, so the version check shuts out a race with it."""
        obj = await self._kube.get(ref)
        if obj is None or not is_deleted(obj):
            return None
        why = refusal(obj) if obj["metadata"]["uid"] == self._shown[ref] else "It was deleted again."
        if why:
            self._fail(ref, why)
            if obj["metadata"]["uid"] == self._shown[ref]:
                await self._drop_journal(ref)
            return None
        given, now = obj["metadata"].get("annotations") or {}, self._clock.now()
        marks = {PINNED: orjson.dumps({key: given[key] for key in _FREEZE if key in given}).decode()} | given
        until = parse_time(given[names.FROZEN_UNTIL]) if given.get(names.FROZEN_UNTIL) else 0
        if until is not None and until < now + PIN_SECONDS / 2:
            marks[names.FROZEN_UNTIL] = timestamp(now + PIN_SECONDS)
            marks[names.FROZEN_REASON] = "`asyncops restore` began. If it has stopped, run it again."
        return obj if marks == given else await set_metadata(self._kube, obj, annotations=marks)

    async def _add_children(self, obj: Json) -> bool:
        """A Stack that is past its hold may have deleted more children since they were listed."""
        known = len(self._shown)
        for ref in children_of(obj):
            ours = ref.api_version == names.API_VERSION and ref not in self._shown and ref not in self.failed
            if ours and (child := await self._kube.get(ref)) and is_deleted(child):
                self._shown[ref], self.waiting[ref] = child["metadata"]["uid"], "It keeps changing."
        return len(self._shown) > known

    async def _save(self, obj: Json) -> None:
        ref = journal.ref_of(Ref.of(obj))
        secret = await self._kube.get(ref)
        earlier = journalled(secret)
        if earlier and _has_record(earlier) and not _has_record(obj):
            # It was deleted again before the operator had given it the record.
            obj = {**obj, "status": earlier["status"] | {"uid": obj["metadata"]["uid"]}}
        if earlier == obj:
            return
        data = {journal.KEY: base64.b64encode(orjson.dumps(obj)).decode()}
        if secret:
            await self._kube.replace({**secret, "data": data})
        else:
            metadata = {"namespace": ref.namespace, "name": ref.name}
            await self._kube.create(
                {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}
            )

    async def _disown(self, obj: Json) -> None:
        """Kubernetes would delete, with the old object, whatever names it as an owner."""
        namespace, uid = obj["metadata"]["namespace"], obj["metadata"]["uid"]
        outputs = {f"{each['kind']}/{each.get('name')}" for each in obj["spec"].get("outputs") or ()}
        owned = [
            Ref.named(kind, namespace, name)
            for kind, _, name in (
                each.partition("/") for each in sorted(outputs.union(Status.of(obj).outputs or ()))
            )
            if kind != VAULT_SECRET_KIND
        ]
        for ref in (*owned, *children_of(obj)):
            if ref.namespace == namespace and (found := await self._kube.get(ref)):
                owners = found["metadata"].get("ownerReferences") or []
                if (others := [each for each in owners if each["uid"] != uid]) != owners:
                    await set_metadata(self._kube, found, ownerReferences=others)

    async def _let_go(self, obj: Json) -> None:
        """The version check makes sure that the journal has the last edition."""
        if annotation(obj, names.SKIP) != "true":
            await set_metadata(
                self._kube, obj, annotations=obj["metadata"]["annotations"] | {names.SKIP: "true"}
            )

    async def _bring_back(self, ref: Ref) -> None:
        obj = await self._kube.get(ref)
        if obj and is_deleted(obj):
            holders = ", ".join(obj["metadata"].get("finalizers") or ())
            self.waiting[ref] = f"The old object has not gone. Its finalizers are {holders}."
            return
        old = journalled(await self._kube.get(journal.ref_of(ref)))
        if old is None:
            if obj:
                self._finish(ref)
            else:
                self._fail(ref, "It went before it could be saved.")
            return
        if obj is None and await self._stack_has_yet_to_see(old):
            self.waiting[ref] = "Its Stack has not seen it go."
            return
        obj = obj or await self._kube.create(_successor(old))
        if annotation(obj, MADE):
            obj = await self._return_fields(old, obj)
        if _awaits_record(old, obj):
            ready = Status.of(obj).ready
            self.waiting[ref] = f"The operator has not taken its record. {ready.message if ready else ''}"
        elif any(child in self.waiting for child in children_of(old)):
            self.waiting[ref] = "Its children are not all back."  # Its journal says where they are.
        else:
            await self._drop_journal(ref)
            self._finish(ref)

    async def _stack_has_yet_to_see(self, old: Json) -> bool:
        """A Stack that still lists a child which it pruned would prune the new one too."""
        labels, now = old["metadata"].get("labels") or {}, self._clock.now()
        if names.STACK not in labels or now - self._gone_since.setdefault(Ref.of(old), now) > _STACK_SECONDS:
            return False
        stacks = self._kube.list(names.API_VERSION, names.STACK_KIND, labels.get(names.STACK_NAMESPACE, ""))
        listed = [child.uid async for stack in stacks for child in Status.of(stack).children or ()]
        return old["metadata"]["uid"] in listed

    async def _return_fields(self, old: Json, obj: Json) -> Json:
        """Whoever creates a field manages it, and another's server-side apply could then never remove it."""
        kept = [
            entry
            for entry in obj["metadata"].get("managedFields") or ()
            if f"f:{MADE}" not in entry.get("fieldsV1", {}).get("f:metadata", {}).get("f:annotations", {})
        ]
        earlier = [
            entry
            for entry in old["metadata"].get("managedFields") or ()
            if not entry.get("subresource") and _manager(entry) not in map(_manager, kept)
        ]
        marks = {key: value for key, value in obj["metadata"]["annotations"].items() if key != MADE}
        return await set_metadata(self._kube, obj, annotations=marks, managedFields=[*earlier, *kept])

    async def _drop_journal(self, ref: Ref) -> None:
        if secret := await self._kube.get(journal.ref_of(ref)):
            await self._kube.delete(Ref.of(secret), secret["metadata"]["uid"])

    def _finish(self, ref: Ref) -> None:
        del self.waiting[ref]
        self.restored.append(ref)

    def _fail(self, ref: Ref, why: str) -> None:
        del self.waiting[ref]
        self.failed[ref] = why


def _successor(old: Json) -> Json:
    """It names no Stack as its owner, since that may be gone. A Stack knows its children by their labels."""
    before = old["metadata"]
    given = before.get("annotations") or {}
    dropped = (PINNED, names.SKIP, names.APPROVE_DELETION, *_FREEZE)
    marks = {key: value for key, value in given.items() if key not in dropped}
    metadata = {key: before[key] for key in ("namespace", "name", "labels") if key in before}
    metadata["annotations"] = marks | orjson.loads(given.get(PINNED, "{}")) | {MADE: "true"}
    owners = before.get("ownerReferences") or ()
    if others := [
        each for each in owners if (each["apiVersion"], each["kind"]) != (names.API_VERSION, names.STACK_KIND)
    ]:
        metadata["ownerReferences"] = others
    return {"apiVersion": old["apiVersion"], "kind": old["kind"], "metadata": metadata, "spec": old["spec"]}


def _manager(entry: Json) -> tuple[object, ...]:
    return entry.get("manager"), entry.get("operation"), entry.get("subresource")


def _has_record(obj: Json) -> bool:
    status = Status.of(obj)
    return status.written is not None or bool(status.existed)


def _awaits_record(old: Json, new: Json) -> bool:
    """The operator reads the journal only for a managed object that has no record of its own."""
    observed = (new["spec"].get("policy") or {}).get("mode") == "Observe"
    return new["kind"] != names.STACK_KIND and not observed and _has_record(old) and not _has_record(new)
