"""The objects that a base has and the files no longer do, and what the files alone say of deleting them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from asyncops.api.errors import InvalidSpec
from asyncops.api.names import STACK_KIND, Json
from asyncops.api.words import some
from asyncops.arm.inventory import LOCK_TYPE
from asyncops.clients.registry import Registry
from asyncops.estate.objects import UNKNOWN_INSTALLATION
from asyncops.kube.api import Ref
from asyncops.lifecycle.facts import Want
from asyncops.plan.base import Sides
from asyncops.plan.change import Action, Change, Plan
from asyncops.plan.shape import Shapes, is_ours
from asyncops.plan.sources import Source, read_sources
from asyncops.plan.stacks import blueprint_of, can_be_planned, is_skipped, known_flaws, render_offline
from asyncops.resource.manifest import Manifest
from asyncops.settings import Settings
from asyncops.stack.render import Renderer
from asyncops.values.expressions import UNKNOWN


def removed_from(base: Mapping[Ref, Source], head: Iterable[Ref]) -> list[Ref]:
    """An object is known by its kind, namespace and name, whichever file holds it."""
    kept = {ref[:3] for ref in head}
    return [ref for ref in base if ref[:3] not in kept and ref.name]


def other_removals(removed: Iterable[Ref], registry: Registry) -> list[str]:
    """Warns of the removed objects that have no entry of their own in a plan."""
    others = [str(ref) for ref in removed if ref.kind not in (*registry.kinds, STACK_KIND)]
    return [f"The files no longer have {some(sorted(others))} either."] if others else []


def lost_outputs(manifest: Manifest) -> list[str]:
    outputs = [*map(str, manifest.documents)]
    if manifest.want is Want.DELETE:
        outputs += [
            f"{each.kind}/{name}" for each in manifest.spec.outputs if each.vault for name in each.data
        ]
    return [f"Its outputs go with the object: {', '.join(outputs)}."] if outputs else []


def add_offline(plan: Plan, sides: Sides, namespace: str) -> None:
    """The base's manifests stand in for the cluster's objects, and the files' locks for Azure's."""
    registry, settings = Registry.installed(), Settings.load({"installation": UNKNOWN_INSTALLATION})
    shapes = Shapes(registry)
    base, head = (read_sources(side, namespace, shapes) for side in (sides.base, sides.head))
    removed = removed_from(base, head)
    plan.warnings += other_removals(removed, registry)
    before, after = _World(base, shapes), _World(head, shapes)
    namespaces = {ref.name for ref in removed if ref.kind == "Namespace"}
    gone = {*removed, *(ref for ref in (*before.objects, *after.objects) if ref.namespace in namespaces)}
    for child, stack in before.makers.items():
        pruned = stack in after.rendered and child not in after.makers
        if pruned or (stack in gone and not is_skipped(before.objects[stack])):
            gone.add(child)
    objects = after.objects | {ref: obj for ref, obj in before.objects.items() if ref in gone}
    manifests = {
        ref: Manifest(_deleted(obj) if ref in gone else obj, registry, settings)
        for ref, obj in objects.items()
        if ref.kind in registry.kinds
    }
    holds = _holds(manifests)
    invalid = {change.ref for change in plan.changes if change.error}
    plan.changes = [change for change in plan.changes if change.error or change.ref not in gone]
    for ref in dict.fromkeys((*removed, *objects)):
        if ref not in gone or ref in invalid or ref.kind not in (*registry.kinds, STACK_KIND):
            continue
        change = _foreseen(manifests[ref], holds.get(ref)) if ref in manifests else Change(ref, Action.DELETE)
        if ref not in objects:
            change.notes.append("Its manifest in the base is invalid, so its policy is not known.")
        elif ref.kind == STACK_KIND and ref not in before.rendered:
            change.notes.append("Its children go with it. They are not known from the files.")
        change.removed = True
        plan.changes.append(change)


class _World:
    """The valid objects of one side, with the children of each Stack whose Blueprint is there too."""

    def __init__(self, sources: Mapping[Ref, Source], shapes: Shapes) -> None:
        self.objects = {
            ref: each.obj for ref, each in sources.items() if is_ours(each.obj) and not each.flaws
        }
        self.makers: dict[Ref, Ref] = {}
        """The Stack of each child."""
        self.rendered: set[Ref] = set()
        """The Stacks whose children are all known."""
        self._shapes = shapes
        for ref in [ref for ref in self.objects if ref.kind == STACK_KIND]:
            with suppress(InvalidSpec):
                self._render(ref)

    def _render(self, stack: Ref) -> None:
        if (blueprint := self.objects.get(blueprint_of(self.objects[stack]))) is None:
            return
        renderer, complete = Renderer(blueprint, self.objects[stack], {}, UNKNOWN), True
        for rendered, child in render_offline(renderer):
            complete = complete and not (rendered.waiting and rendered.ref is None)
            if rendered.ref:
                self.makers[rendered.ref] = stack
            if child and can_be_planned(child) and not known_flaws(self._shapes, child):
                self.objects[Ref.of(child)] = child
        if complete and not is_skipped(self.objects[stack]):
            self.rendered.add(stack)


def _deleted(obj: Json) -> Json:
    return {**obj, "metadata": {**obj["metadata"], "deletionTimestamp": UNKNOWN}}


def _holds(manifests: Mapping[Ref, Manifest]) -> dict[Ref, str]:
    """Why each deletion would wait. An object that is held stays, and so holds what it refers to."""
    holds = {
        ref: "Protected: The deletion policy is Protect."
        for ref, each in manifests.items()
        if each.want is Want.PROTECT
    }
    going = {ref: each for ref, each in manifests.items() if each.want is Want.DELETE}
    for lock in manifests.values():
        if _is_lock(lock) and lock.ref not in going:
            for ref, each in going.items():
                if not _is_lock(each) and _covers(lock, each, manifests):
                    holds[ref] = f"ScopeLocked: Azure would refuse while {lock.ref} locks it."
    users: dict[Ref, list[str]] = {}
    staying = [ref for ref, each in manifests.items() if not each.deleted or ref in holds]
    for user in staying:  # The list grows by each object that is found to be in use.
        for ref in set(manifests[user].inputs.values()) & going.keys():
            if ref not in users and ref not in holds:
                staying.append(ref)
            users.setdefault(ref, []).append(str(user))
    return {ref: f"InUse: In use by {some(sorted(found))}." for ref, found in users.items()} | holds


def _is_lock(manifest: Manifest) -> bool:
    return manifest.arm_type.lower() == LOCK_TYPE.lower()


def _covers(lock: Manifest, manifest: Manifest, manifests: Mapping[Ref, Manifest]) -> bool:
    """A lock with no owner is on its credential's subscription."""
    return any(
        each.ref == lock.owner
        or (each.spec.owner == lock.spec.owner and not lock.owner and each.credential == lock.credential)
        for each in _lineage(manifest, manifests)
    )


def _lineage(manifest: Manifest, manifests: Mapping[Ref, Manifest]) -> Iterator[Manifest]:
    seen, at = set(), manifests.get(manifest.ref)
    while at and at.ref not in seen:
        yield at
        seen.add(at.ref)
        at = manifests.get(at.owner) if at.owner else None


def _foreseen(manifest: Manifest, hold: str | None) -> Change:
    if hold:
        return Change(manifest.ref, Action.BLOCKED, [hold])
    if manifest.want is Want.ORPHAN:
        return Change(manifest.ref, Action.NONE, ["Azure is left as it is.", *lost_outputs(manifest)])
    note = f"Destroys the {manifest.arm_type} {manifest.spec.azure_name or manifest.ref.name}."
    destroys = ["whatever else it holds"] if manifest.deletion == "Cascade" else []
    return Change(manifest.ref, Action.DELETE, [note, *lost_outputs(manifest)], destroys=destroys)
