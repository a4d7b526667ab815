"""How long new groups take in a healthy subscription, while another with many more is in trouble."""

import asyncio
import statistics
from pathlib import Path

from asyncops.local.azure import CLIENT_SECRET, TENANT, Cloud, Fault
from benchmarks import manifests
from benchmarks.bench.contenders import Asyncops, create, make_namespace
from benchmarks.bench.figures import Figure
from benchmarks.stage import staged, until

KINDS = ("ResourceGroup",)
TROUBLES = {
    "throttled": {"status": 429, "headers": {"Retry-After": "5"}},
    "failing": {"status": 503},
    "hanging": {"status": 504, "delay": 60},
}
PACE = 0.15


async def run(directory: Path, tiny: bool) -> list[Figure]:
    """The troubles add up: each subscription stays as it is while the next is added."""
    probes, sufferers = (2, 5) if tiny else (40, 300)
    async with staged(directory, Cloud(quotas=True), KINDS) as stage:
        ours = Asyncops(stage)
        async with ours.running(KINDS):
            await ours.converge([manifests.group("warm-up")])
            figures = await _probe(ours, "alone", probes)
            for name, trouble in TROUBLES.items():
                await _add_sufferers(
                    ours, name, Fault(path=f"^/subscriptions/{name}/", times=None, **trouble), sufferers
                )
                figures += await _probe(ours, name, probes)
            return figures


async def _add_sufferers(ours: Asyncops, name: str, fault: Fault, count: int) -> None:
    stage = ours.stage
    stage.cloud.inject(fault)
    await make_namespace(stage, name)
    login = {"AZURE_TENANT_ID": TENANT, "AZURE_CLIENT_ID": name, "AZURE_CLIENT_SECRET": CLIENT_SECRET}
    await stage.kube.create(
        manifests.secret("asyncops-credential", name, AZURE_SUBSCRIPTION_ID=name, **login)
    )
    await create(stage, (manifests.group(f"{name}-{number}", name) for number in range(count)))
    await until(lambda: fault.hits, f"the {name} subscription to suffer")


async def _probe(ours: Asyncops, name: str, count: int) -> list[Figure]:
    seconds = []
    for number in range(count):
        seconds.append(await ours.converge([manifests.group(f"beside-{name}-{number}")]))
        await asyncio.sleep(PACE)
    where = name if name == "alone" else f"beside a {name} one"
    return [
        Figure(f"a subscription {where}: median seconds to Ready", statistics.median(seconds)),
        Figure(f"a subscription {where}: most seconds to Ready", max(seconds), at_most=1),
    ]
