"""A simulator of Azure Resource Manager and of Entra's token endpoint.

It shares only the parser of ARM ids with the operator, so that it can judge the operator's behaviour.
"""

from asyncops.local.azure.cloud import Cloud
from asyncops.local.azure.entra import CLIENT_ID, CLIENT_SECRET, SUBSCRIPTION, TENANT, Principal, TokenRequest
from asyncops.local.azure.faults import Fault
from asyncops.local.azure.habits import Habits, Style
from asyncops.local.azure.messages import Call, Response
from asyncops.local.azure.server import Simulator
from asyncops.local.azure.store import Destruction
from asyncops.local.azure.transport import CloudTransport

__all__ = [
    "CLIENT_ID",
    "CLIENT_SECRET",
    "SUBSCRIPTION",
    "TENANT",
    "Call",
    "Cloud",
    "CloudTransport",
    "Destruction",
    "Fault",
    "Habits",
    "Principal",
    "Response",
    "Simulator",
    "Style",
    "TokenRequest",
]
