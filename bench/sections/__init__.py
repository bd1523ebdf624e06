"""The sections of a run. Each measures its own figures and reports them as blocks of Markdown."""

from typing import Protocol

from bench.figures import Figures
from bench.measure import Plan
from bench.sections import (
    baseline,
    compile_time,
    cortex_m,
    editor,
    footprint,
    hardware,
    hints,
    learning,
    loading,
    models,
    ops,
    packed,
    peak,
    peers,
    serve,
    shapes,
    threads,
    worker,
)
from bench.workload import PATHS


class Section(Protocol):
    def measure(self, plan: Plan) -> Figures: ...

    def report(self, figures: Figures) -> list[str]: ...


SECTIONS: dict[str, Section] = {
    "peers": peers,
    "baseline": baseline,
    "peak": peak,
    "hints": hints,
    "ops": ops,
    "shapes": shapes,
    "threads": threads,
    "models": models,
    "cortex-m": cortex_m,
    "compile": compile_time,
    "editor": editor,
    "footprint": footprint,
    "learning": learning,
    "packed": packed,
    "worker": worker,
    "serve": serve,
    "loading": loading,
    "hardware": hardware,
}
# What `--only` chooses from.
ROWS = list(dict.fromkeys([*PATHS, *models.ROWS, *shapes.ROWS, *hardware.CIRCUITS]))
# The peers' packages without which a section is left out.
PACKAGES = {
    "models": ["onnxruntime", "ai-edge-litert", "tflite-micro"],
    "cortex-m": ["tflite-micro"],
}
