"""Operations that must wait for each other: a chain of dependencies, and the subnets of one network."""

from pathlib import Path

from asyncops.local.azure import Cloud
from benchmarks import manifests
from benchmarks.bench.contenders import Asyncops, Baseline, Contender
from benchmarks.bench.figures import Figure, Measures, beside, measures
from benchmarks.stage import staged

KINDS = ("ResourceGroup", "VirtualNetwork", "Subnet")
LATENCY = 1


async def run(directory: Path, tiny: bool) -> list[Figure]:
    links, subnets = (2, 3) if tiny else (10, 50)
    async with staged(directory, Cloud(latency=LATENCY, quotas=True), KINDS) as stage:
        return beside(*[await _measure(each(stage), links, subnets) for each in (Asyncops, Baseline)])


async def _measure(contender: Contender, links: int, subnets: int) -> Measures:
    cloud = contender.stage.cloud
    async with contender.running(KINDS):
        await contender.converge([manifests.group("shop")])
        cloud.retry_after = None
        untold = await _chain(contender, "untold", links)
        cloud.retry_after = LATENCY
        told = await _chain(contender, "told", links)
        seconds = await contender.converge(
            [manifests.subnet(f"subnet{n}", "told0", n) for n in range(subnets)]
        )
        refused = sum(call.code == "AnotherOperationInProgress" for call in contender.calls())
        return measures(
            Figure("chain: time over the critical path", told, at_most=1.15),
            Figure("chain with no Retry-After: time over the critical path", untold, at_most=1.15),
            Figure("subnets: calls refused as busy", refused, at_most=0),
            Figure("subnets: seconds", seconds),
        )


async def _chain(contender: Contender, prefix: str, links: int) -> float:
    networks = [manifests.network(f"{prefix}{number}", "shop") for number in range(links)]
    for number, network in enumerate(networks[1:]):
        network["spec"]["inputs"] = {"before": {"kind": "VirtualNetwork", "name": f"{prefix}{number}"}}
    return await contender.converge(networks) / (links * LATENCY)
