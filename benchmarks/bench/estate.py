"""One estate, from its creation to a restart, rest, edits and drift. A quarter has long operations."""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path

from asyncops.api.names import Json
from asyncops.kube.api import Ref
from asyncops.local.azure import Cloud, Fault
from benchmarks import manifests
from benchmarks.bench.contenders import Asyncops, Baseline, Contender, kubernetes_writes
from benchmarks.bench.figures import Figure, Measures, beside, measures
from benchmarks.stage import staged, until

KINDS = ("ResourceGroup", "ManagedIdentity", "VirtualNetwork")
PLURALS = ("resourcegroups", "managedidentities", "virtualnetworks", "events")
TAGS = "/providers/Microsoft.Resources/tags/default"
PAGE_SIZE = 100
EDIT_EVERY = 0.15  # slower than the write bucket refills
CONVERGING = "converging: CPU seconds"
RESTING = "at rest: CPU seconds a period"


@dataclass(frozen=True)
class Size:
    groups: int
    resources: int
    period: float
    latency: float
    samples: int


async def run(directory: Path, tiny: bool) -> list[Figure]:
    size = Size(2, 20, 1, 1, 2) if tiny else Size(20, 2000, 12, 3, 20)
    cloud = Cloud(latency=size.latency, retry_after=1, page_size=PAGE_SIZE)
    async with staged(directory, cloud, KINDS) as stage:
        ours, theirs = [await _Estate(each(stage), size).measure() for each in (Asyncops, Baseline)]
    ratios = [
        Figure(f"{name}, over the baseline's", ours[name].value / theirs[name].value, at_most=target)
        for name, target in ((CONVERGING, 0.5), (RESTING, 0.1))
        if theirs[name].value
    ]
    return [*ratios, *beside(ours, theirs)]


class _Estate:
    def __init__(self, contender: Contender, size: Size) -> None:
        self._contender, self._size = contender, size
        self._stage, self._cloud = contender.stage, contender.stage.cloud
        self._groups = [manifests.group(f"group{number}") for number in range(size.groups)]
        owners = [f"group{number % size.groups}" for number in range(size.resources)]
        quarter = size.resources // 4
        self._networks = [manifests.network(f"net{n}", owner) for n, owner in enumerate(owners[:quarter])]
        self._identities = [
            manifests.identity(f"identity{n}", owner) for n, owner in enumerate(owners[quarter:])
        ]
        for obj in self._identities:  # Edits and drift change a property, since tags alone need no PUT.
            obj["spec"]["properties"] = {"isolationScope": "None"}

    async def measure(self) -> Measures:
        contender, ours = self._contender, isinstance(self._contender, Asyncops)
        self._cloud.quotas = False
        async with contender.running(KINDS):
            figures = await self._converge()
            self._cloud.quotas = ours  # the baseline's timers alone would outrun the read bucket
            figures += await self._restart()
            figures += await self._rest()
            figures += [await self._edit(), await self._drift()]
            if ours:
                figures += [await self._change_secret(), await self._throttle_checks()]
        return measures(*figures)

    async def _converge(self) -> list[Figure]:
        contender = self._contender
        await contender.converge(self._groups)
        plurals = ("managedidentities", "virtualnetworks")
        before = [await kubernetes_writes(self._stage, plural) for plural in plurals]
        cpu = contender.cpu_seconds()
        seconds = await contender.converge([*self._networks, *self._identities])
        cpu, peak = contender.cpu_seconds() - cpu, contender.peak_mib()
        await contender.stop()  # first, since a write is counted only after its reply
        after = [await kubernetes_writes(self._stage, plural) for plural in plurals]
        quick, long = (
            (after[0] - before[0]) / len(self._identities),
            (after[1] - before[1]) / len(self._networks),
        )
        return [
            Figure(CONVERGING, cpu),
            Figure("converging: seconds", seconds),
            Figure("converging: peak MiB", peak),
            Figure("Kubernetes writes for a synchronous create", quick, at_most=3),
            Figure("Kubernetes writes for a long create", long, at_most=4),
        ]

    async def _restart(self) -> list[Figure]:
        """Up to the end of the first round of drift checks, and no further."""
        contender, started, writes = self._contender, time.time(), await self._writes()
        await contender.start(self._size.period)
        await until(lambda: contender.calls(started), "the first drift check", every=0.1)
        await asyncio.sleep(0.8 * self._size.period)
        calls = contender.calls(started)
        second_round = next((at for at, call in enumerate(calls) if at and call.path == calls[0].path), None)
        gets = sum(call.method == "GET" and call.path.count("/") % 2 == 0 for call in calls[:second_round])
        return [
            Figure("restart: writes to Azure or Kubernetes", await self._writes() - writes, at_most=0),
            Figure("restart: GETs of single resources", gets, at_most=0),
            Figure("restart: CPU seconds", contender.cpu_seconds()),
        ]

    async def _rest(self, periods: int = 2) -> list[Figure]:
        contender, writes = self._contender, await self._writes()
        started, cpu = time.time(), contender.cpu_seconds()
        await asyncio.sleep(periods * self._size.period)
        reads, cpu = len(contender.calls(started)) / periods, (contender.cpu_seconds() - cpu) / periods
        return [
            Figure("at rest: writes to Azure or Kubernetes", await self._writes() - writes, at_most=0),
            Figure("at rest: reads a period for 50 resources", reads * 50 / self._size.resources, at_most=1),
            Figure(RESTING, cpu),
        ]

    async def _edit(self) -> Figure:
        """Edits go on for longer than a period, so some meet each stage of a sweep."""
        edited: dict[str, float] = {}
        for obj in self._identities[: int(1.1 * self._size.period / EDIT_EVERY)]:
            edited[self._id(obj)] = time.time()
            await self._patch(obj, "/spec/properties/isolationScope", "Regional")
            await asyncio.sleep(EDIT_EVERY)
        return Figure(
            "edits through a sweep: most seconds to the PUT", await self._slowest_write(edited), at_most=1
        )

    async def _drift(self) -> Figure:
        """Spread over a period, so that some drift comes just after its check."""
        drifted: dict[str, float] = {}
        for obj in self._identities[-self._size.samples :]:  # The edits have not reached these.
            drifted[self._id(obj)] = time.time()
            self._cloud.edit(self._id(obj), {"properties": {"isolationScope": "Regional"}})
            await asyncio.sleep(self._size.period / self._size.samples)
        periods = await self._slowest_write(drifted) / self._size.period
        return Figure("drift: most periods to the repair", periods, at_most=2)

    async def _change_secret(self) -> Figure:
        contender, kube = self._contender, self._stage.kube
        dependent = manifests.identity("dependent", "group0")
        dependent["spec"] |= {
            "inputs": {"db": {"kind": "Secret", "name": "db"}},
            "tags": {"db": "$(db.value)"},  # No property of an identity takes free text.
        }
        await kube.apply(contender.here(manifests.secret("db", value="first-value")))
        await contender.converge([dependent])
        waits = []
        for number in range(self._size.samples):
            changed = time.time()
            await kube.apply(contender.here(manifests.secret("db", value=f"other-value-{number}")))
            waits.append(await self._slowest_write({self._id(dependent): changed}))
            await asyncio.sleep(EDIT_EVERY)
        return Figure("a changed Secret: most seconds to its dependent's write", max(waits), at_most=1)

    async def _throttle_checks(self) -> Figure:
        """Over the groups and networks, which nothing has disturbed since they turned Ready."""
        contender = self._contender
        names = [obj["metadata"]["name"] for obj in (*self._groups, *self._networks)]
        resting = {name: contender.ready_at[name] for name in names}
        fault = self._cloud.inject(Fault(status=429, times=None, headers={"Retry-After": "1"}))
        await until(lambda: fault.hits, "a throttled check")
        await asyncio.sleep(1.2 * self._size.period)
        self._cloud.clear_faults()
        red = sum(contender.ready_at.get(name) != at for name, at in resting.items())
        return Figure("throttled drift checks: objects that left Ready", red, at_most=0)

    async def _slowest_write(self, since: dict[str, float]) -> float:
        def waits() -> dict[str, float]:
            calls = reversed(self._contender.calls(min(since.values())))
            sent = ((call.path.removesuffix(TAGS), call.time) for call in calls if call.method != "GET")
            return {id: at - since[id] for id, at in sent if id in since and at >= since[id]}

        await until(lambda: waits().keys() == since.keys(), "the writes", every=0.1)
        return max(waits().values())

    async def _patch(self, obj: Json, path: str, value: str) -> None:
        await self._stage.kube.patch(
            Ref.of(self._contender.here(obj)), ({"op": "add", "path": path, "value": value},)
        )

    async def _writes(self) -> int:
        return len(self._cloud.writes()) + await kubernetes_writes(self._stage, *PLURALS)

    def _id(self, identity: Json) -> str:
        return self._contender.mirror.objects[identity["metadata"]["name"]]["status"]["id"]
