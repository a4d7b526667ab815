"""Draws each figure that the baseline also has, as a share of the baseline's."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure as Canvas

from benchmarks.bench.figures import Figure

REPEATS = ("new groups: seconds",)


def draw(figures: list[Figure], file: Path) -> None:
    ratios = {
        each.name: each.value / each.baseline
        for each in figures
        if each.baseline and each.name not in REPEATS
    }
    canvas = Canvas(figsize=(9, 1 + 0.28 * len(ratios)), layout="constrained")
    axes = canvas.subplots()
    colours = ["#2a7ab0" if ratio <= 1 else "#c8553d" for ratio in ratios.values()]
    axes.bar_label(axes.barh(list(ratios), list(ratios.values()), color=colours), fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.1, y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("asyncops over plain kopf, on simulated Azure (lower is better)")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "asyncops"}):
        canvas.savefig(file, metadata={"Date": None})
