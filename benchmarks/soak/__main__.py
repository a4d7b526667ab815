"""`python -m benchmarks.soak`. Exits 1 if a rule was broken, and then keeps the logs and the evidence."""

import asyncio
import pickle
import shutil
import tempfile
from pathlib import Path

import typer

from benchmarks.soak.judge import judge
from benchmarks.soak.run import Plan, soak

SHOWN = 10


def main(minutes: float = 30, seed: int = 1, objects: int = 500) -> None:
    """Edit objects at random under faults, and judge what the simulated Azure saw."""
    directory = Path(tempfile.mkdtemp(prefix="asyncops-soak-"))
    print(f"{minutes:g} minutes, seed {seed}, {objects} objects. Logs: {directory}", flush=True)
    plan = Plan(seconds=minutes * 60, seed=seed, objects=objects, between_upsets=min(30, minutes * 5))
    evidence, counts = asyncio.run(soak(plan, directory))
    for name, count in counts.items():
        print(f"{count:8} {name}")
    verdict = judge(evidence)
    for rule, breaches in verdict.items():
        print(f"{len(breaches):8} {rule.replace('_', ' ').upper()}")
        for breach in breaches[:SHOWN]:
            print(f"{'':8} {breach}")
    if any(verdict.values()):
        (directory / "evidence.pickle").write_bytes(pickle.dumps(evidence))
        raise typer.Exit(1)
    shutil.rmtree(directory)


if __name__ == "__main__":
    typer.run(main)
