"""Draws mnc's speed-up over the fastest right peer on each workload."""

import sys
from pathlib import Path

from bench.figures import Figures, Run
from bench.report import times
from bench.sections import peers

FASTER, SLOWER, INK = "#2b6cb0", "#c05621", "#333333"
STYLE = {
    "font.size": 9,
    "text.color": INK,
    # Text stays text, and the same figures always give the same file.
    "svg.fonttype": "none",
    "svg.hashsalt": "mnc",
}


def draw(run: Run, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figures = run.sections.get("peers", Figures())
    speedups = peers.speedups_over_fastest(figures)
    if not speedups:
        sys.exit("nothing to chart: these figures compare mnc with no other compiler")
    names = sorted(speedups, key=speedups.__getitem__)
    values = [speedups[name] for name in names]
    labels = [f"{times(speedups[name])} {peers.fastest_peer(figures, name)}" for name in names]

    with matplotlib.rc_context(STYLE):
        picture = Figure(figsize=(6.4, 0.7 + 0.24 * len(names)), layout="constrained")
        axes = picture.subplots()
        # Bars grow from 1 on a logarithmic axis, so twice as fast and twice as slow look alike.
        colours = [FASTER if value >= 1 else SLOWER for value in values]
        axes.barh(names, [value - 1 for value in values], left=1, height=0.65, color=colours)
        for row, (value, label) in enumerate(zip(values, labels, strict=True)):
            axes.text(max(value, 1) * 1.02, row, label, verticalalignment="center")
        axes.axvline(1, color=INK, linewidth=0.8)
        axes.set_xscale("log")
        axes.set_xlim(min(1, *values) / 1.02, max(1, *values) * 1.6)
        axes.margins(y=0.02)
        axes.xaxis.set_visible(False)
        axes.tick_params(length=0, labelcolor=INK)
        axes.spines[:].set_visible(False)
        axes.set_title("Speed-up of mnc over the fastest peer (one thread, log scale)", loc="left")
        picture.savefig(path, metadata={"Date": None, "Creator": None})
