"""The public API for a plugin. Anything not listed here may change between releases."""

from asyncops.armid import ArmId
from asyncops.clients.base import ArmClient
from asyncops.clients.bodies import dig, falls, same_text, with_value
from asyncops.clients.facts import Advice, ArmError, InvalidSpec, NotYet, Observation, Presence, Reply, Target
from asyncops.clients.protocol import Arm, AsyncClient, Kind, NameRule
from asyncops.clients.softdelete import PURGE_OPTION, SoftDeleteClient
from asyncops.names import Json

__all__ = [
    "PURGE_OPTION",
    "Advice",
    "Arm",
    "ArmClient",
    "ArmError",
    "ArmId",
    "AsyncClient",
    "InvalidSpec",
    "Json",
    "Kind",
    "NameRule",
    "NotYet",
    "Observation",
    "Presence",
    "Reply",
    "SoftDeleteClient",
    "Target",
    "dig",
    "falls",
    "same_text",
    "with_value",
]
