"""`asyncops import` of a whole subscription, with the buckets off."""

import asyncio
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from asyncops.local.azure import SUBSCRIPTION, Cloud, Simulator
from benchmarks.bench.figures import Figure
from benchmarks.manifests import REGION

HOME = f"/subscriptions/{SUBSCRIPTION}"
PER_GROUP = 50
"""A group, a network, and 12 each of subnets, interfaces, disks and role assignments."""
READER = "acdd72a7-3385-48ef-bd42-f606fba81ae7"


async def run(directory: Path, tiny: bool) -> list[Figure]:
    count, cloud = PER_GROUP if tiny else 5000, Cloud()
    for number in range(count // PER_GROUP):
        _seed_group(cloud, number)
    with Simulator(cloud, directory / "azure") as simulator:
        return await asyncio.to_thread(_measure, simulator, count, directory / "manifests.yaml")


def _measure(simulator: Simulator, count: int, output: Path) -> list[Figure]:
    command, started = [sys.executable, "-m", "asyncops", "import", HOME], time.time()
    with output.open("w") as manifests, output.with_suffix(".log").open("w") as log:
        child = subprocess.Popen(
            command, env=os.environ | simulator.environment(), stdout=manifests, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
    seconds, written = time.time() - started, len(re.findall(r"^kind: ", output.read_text(), re.MULTILINE))
    if status or written != count:
        raise RuntimeError(f"the import wrote {written} of {count} manifests, and ended with status {status}")
    return [
        Figure(f"import of {count:,}: seconds", seconds),
        Figure(f"import of {count:,}: CPU seconds", usage.ru_utime + usage.ru_stime),
        Figure(f"import of {count:,}: calls", len(simulator.cloud.log)),
    ]


def _seed_group(cloud: Cloud, group: int) -> None:
    at, here = f"{HOME}/resourceGroups/group{group}/providers/Microsoft.", {"location": REGION}
    cloud.seed(network := f"{at}Network/virtualNetworks/net", here)
    for n in range(12):
        cloud.seed(subnet := f"{network}/subnets/s{n}", {"properties": {"addressPrefix": f"10.0.{n}.0/24"}})
        card = {"ipConfigurations": [{"name": "ip", "properties": {"subnet": {"id": subnet}}}]}
        cloud.seed(f"{at}Network/networkInterfaces/card{n}", here | {"properties": card})
        cloud.seed(f"{at}Compute/disks/disk{n}", here | {"properties": {"diskSizeGB": 32}})
        grant = {"principalId": f"{n:08}-1111-4111-8111-111111111111", "roleDefinitionId": READER}
        name = f"{n:08}-2222-3333-4444-{group:012}"
        cloud.seed(
            f"{network}/providers/Microsoft.Authorization/roleAssignments/{name}", {"properties": grant}
        )
