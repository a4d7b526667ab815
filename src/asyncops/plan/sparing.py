"""Finds what a Stack would not delete: the children behind a blocked one, and an occupied namespace."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from asyncops.api.names import Json
from asyncops.api.status import Status
from asyncops.controller.cluster import ClusterReader
from asyncops.kube.api import Ref
from asyncops.plan.change import Action, Change
from asyncops.stack.inventory import ref_of
from asyncops.stack.namespace import is_namespace, occupant


async def spare(
    cluster: ClusterReader, stack: Json, changes: Mapping[Ref, Change], doomed: Collection[Ref]
) -> None:
    """Revises the planned deletions in `changes`."""
    going = {ref_of(child): child for child in Status.of(stack).children or () if ref_of(child) in doomed}
    planned = {ref: changes[ref] for ref in going if ref in changes}
    held = [ref for ref, change in planned.items() if change.action is Action.BLOCKED]
    for holder in held:  # The list grows by each child that has to wait.
        for ref, change in planned.items():
            if ref not in held and (going[ref].step in going[holder].after or is_namespace(ref)):
                change.action, change.destroys = Action.BLOCKED, []
                change.notes = [f"Its Stack deletes it only once {holder} has gone."]
                held.append(ref)
    for ref, change in planned.items():
        if (
            is_namespace(ref)
            and change.action is Action.DELETE
            and (other := await occupant(cluster, ref.name, doomed))
        ):
            change.action, change.notes = Action.NONE, [f"It is not deleted, since it holds {other}."]
