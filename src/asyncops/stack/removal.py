"""Finds the next wave of children to delete, for pruning and for a Stack's deletion."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from asyncops.api.names import Json
from asyncops.api.status import Child, Problem, Reason
from asyncops.api.words import some
from asyncops.controller import holds
from asyncops.controller.cache import Cache
from asyncops.controller.driver import Request
from asyncops.kube.api import Ref
from asyncops.resource.guards import dependents
from asyncops.stack.children import Children
from asyncops.stack.inventory import Inventory, last_wave, ref_of
from asyncops.stack.namespace import is_namespace, occupant
from asyncops.stack.readiness import unready

_HOLDS = (Reason.FROZEN, Reason.PROTECTED, Reason.IN_USE, Reason.CREDENTIAL_ERROR, Reason.AZURE_ERROR)


@dataclass
class Wave:
    to_delete: list[Json] = field(default_factory=list)
    going: dict[str, Problem] = field(default_factory=dict)
    """By step: why a child that was deleted is still there."""
    events: list[tuple[str, str]] = field(default_factory=list)
    unreadable: Problem | None = None
    held: Problem | None = None
    """Why the wave may not start."""
    in_use: Problem | None = None
    """Why a deleted Stack keeps all its children."""

    @property
    def holder(self) -> Problem | None:
        return self.held or min(
            self.going.values(), key=lambda problem: problem.reason is Reason.DELETING, default=None
        )


async def next_wave(
    request: Request,
    children: Children,
    inventory: Inventory,
    unwanted: list[Child],
    gone: Collection[Ref] = (),
) -> Wave:
    """It also drops from the inventory what is gone, or is no longer the Stack's to delete.

    A plan gives `gone`, the objects that its earlier waves would have deleted.
    """
    deleting = bool(request.obj["metadata"].get("deletionTimestamp"))
    present: list[tuple[Child, Json]] = []
    for child in unwanted:
        ref = ref_of(child)
        live = await children.read(ref) or await children.read(ref, fresh=True)
        if live and children.owns(live, child.uid) and not (deleting and children.orphaned(live)):
            present.append((child, live))
        else:
            inventory.forget(ref)
    # Forgetting a child changes what the others come after.
    left = {ref_of(child) for child, _ in present}
    last = set(map(ref_of, last_wave([child for child in inventory.children if ref_of(child) in left])))
    wave = Wave()
    for child, live in present:
        if (ref := ref_of(child)) not in last:
            continue
        if live["metadata"].get("deletionTimestamp"):
            why = unready(live)
            assert why
            reason = Reason(why.reason) if why.reason in _HOLDS else Reason.DELETING
            if child.step not in wave.going or reason is not Reason.DELETING:
                message = f"Waiting for {ref} to go. {why.message}"
                wave.going[child.step] = Problem(reason=reason, message=message)
        elif is_namespace(ref) and (other := await occupant(request.cluster, ref.name, gone)):
            inventory.forget(ref)
            wave.events.append(("NamespaceKept", f"{ref} is not deleted, since it holds {other}."))
        else:
            wave.to_delete.append(live)
    return wave


def readers(cache: Cache, stack: Ref, children: Iterable[Child]) -> list[Ref]:
    """The objects that refer to a Stack, and that would not go with it."""
    found = {record.ref for record in dependents(cache, stack)}
    return sorted(found - holds.with_descendants(cache, holds.ours(children))) if found else []


def in_use(stack: Ref, users: Sequence[Ref]) -> Problem:
    named = [ref.seen_from(stack.namespace) for ref in users]
    message = f"In use by {some(named)}. Delete those, or remove their references."
    return Problem(reason=Reason.IN_USE, message=message)
