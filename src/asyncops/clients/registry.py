"""Finds the client for a kind, or for an ARM type."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from importlib.metadata import entry_points

from asyncops.clients.base import ArmClient
from asyncops.clients.protocol import AsyncClient, Kind
from asyncops.names import GENERIC_KIND

ENTRY_POINT_GROUP = "asyncops.clients"


class Registry:
    def __init__(self, clients: Iterable[AsyncClient], failures: Mapping[str, str] | None = None) -> None:
        self.typed: dict[str, AsyncClient] = {client.kind.name: client for client in clients}
        self.failures = dict(failures or {})
        """Why each plugin that could not be used was left out."""
        self._by_type = {client.kind.arm_type.lower(): client for client in self.typed.values()}

    @classmethod
    def installed(cls) -> Registry:
        return cls(client for entry in entry_points(group=ENTRY_POINT_GROUP) for client in entry.load())

    @property
    def kinds(self) -> list[str]:
        """Every kind that stands for an Azure resource."""
        return [*self.typed, GENERIC_KIND]

    def known(self, arm_type: str) -> AsyncClient | None:
        return self._by_type.get(arm_type.lower())

    def for_type(self, arm_type: str, api_version: str) -> AsyncClient:
        """The typed client where there is one, so that an `AzureResource` gets the same habits."""
        return self.known(arm_type) or ArmClient(
            Kind(
                name=GENERIC_KIND,
                arm_type=arm_type,
                api_version=api_version,
                owner=None,
                owner_required=False,
            )
        )
