"""Follows only the metadata of a kind.

kopf would fetch every Secret's data in the cluster, and cannot add a kind while it runs.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from typing import Protocol

import aiohttp
import orjson
import structlog

from asyncops.kube.api import KubeError, Ref
from asyncops.kube.client import KubeClient
from asyncops.names import Json

METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
WATCH_SECONDS = 60

log = structlog.get_logger()


class Listener(Protocol):
    def known(self, api_version: str, kind: str) -> set[Ref]:
        """The objects whose deletion must be reported, even if it happened while nobody watched."""

    def notice(self, ref: Ref, metadata: Json | None) -> None:
        """The object has this metadata now, or is gone."""


class Watch:
    def __init__(self, kube: KubeClient, api_version: str, kind: str, listener: Listener) -> None:
        self._kube, self._api_version, self._kind, self._listener = kube, api_version, kind, listener
        self._version = ""
        self.failures = 0
        """In a row."""

    async def run(self) -> None:
        while True:
            try:
                path = await self._kube.collection(self._api_version, self._kind)
                if not self._version:
                    await self._list(path)
                async for event in self._events(path):
                    self._handle(event)
            except (KubeError, aiohttp.ClientError, TimeoutError, ValueError) as error:
                self.failures += 1
                log.warning("watch failed", kind=self._kind, error=str(error))
                await asyncio.sleep(min(self.failures, 10))

    def _ref(self, metadata: Json) -> Ref:
        return Ref(self._kind, metadata.get("namespace", ""), metadata["name"], self._api_version)

    async def _list(self, path: str) -> None:
        missing = self._listener.known(self._api_version, self._kind)
        async for page in self._kube.pages(path, METADATA_LIST):
            for item in page["items"] or ():
                missing.discard(self._ref(item["metadata"]))
                self._listener.notice(self._ref(item["metadata"]), item["metadata"])
        for ref in missing:
            self._listener.notice(ref, None)
        self._version = page["metadata"]["resourceVersion"]

    async def _events(self, path: str) -> AsyncIterator[Json]:
        query = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._version,
            "timeoutSeconds": str(WATCH_SECONDS),
        }
        async with self._kube.session.get(
            self._kube.login.server + path,
            params=query,
            headers={"Accept": METADATA},
            timeout=aiohttp.ClientTimeout(total=WATCH_SECONDS + 15, sock_connect=10),
            read_bufsize=2**20,  # a line holds an object's annotations
        ) as response:
            if response.status != 200:
                self._version = ""
                raise KubeError(response.status, f"watching gave HTTP {response.status}")
            self.failures = 0
            async for line in response.content:
                yield orjson.loads(line)

    def _handle(self, event: Json) -> None:
        if event["type"] == "ERROR":
            self._version = ""
            return
        metadata = event["object"]["metadata"]
        self._version = metadata["resourceVersion"]
        if event["type"] != "BOOKMARK":
            self._listener.notice(self._ref(metadata), None if event["type"] == "DELETED" else metadata)
