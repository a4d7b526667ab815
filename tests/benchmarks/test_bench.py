"""A tiny run of the whole benchmark. Only its counts are judged: its times mean nothing."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.bench import figures
from benchmarks.bench.__main__ import SCENARIOS
from benchmarks.bench.figures import Figure

ROOT = Path(__file__).parents[2]
NONE = (
    "new groups: percent of calls throttled",
    "subnets: calls refused as busy",
    "restart: writes to Azure or Kubernetes",
    "restart: GETs of single resources",
    "at rest: writes to Azure or Kubernetes",
    "throttled drift checks: objects that left Ready",
    "two releases: objects served by the wrong one",
)


@pytest.mark.timeout(900)
def test_a_tiny_run_plays_every_scenario_and_meets_the_targets_that_are_counts(tmp_path):
    output = tmp_path / "results.json"
    command = [sys.executable, "-m", "benchmarks.bench", "--tiny", "--output", output]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr

    found = figures.measures(*figures.load(output))
    assert json.loads(output.read_text()).keys() == SCENARIOS.keys()
    assert {name: found[name].value for name in NONE} == dict.fromkeys(NONE, 0)
    assert found["Kubernetes writes for a synchronous create"].value == 3
    assert found["Kubernetes writes for a long create"].value == 4
    assert found["new groups: calls"].baseline > 0


def test_saving_one_scenario_keeps_the_others(tmp_path):
    file = tmp_path / "results.json"
    figures.save(file, "first", [Figure("old", 1)])
    figures.save(file, "second", [Figure("kept", 2, at_most=1)])
    figures.save(file, "first", [Figure("new", 3, at_most=3)])

    assert [(each.name, each.missed) for each in figures.load(file)] == [("new", False), ("kept", True)]
