"""Writes seeded, untrained weights for block.mnd. Needs NumPy and safetensors."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

WORDS, POSITIONS, WIDTH, HIDDEN, LAYERS = 32, 64, 8, 16, 2


def main() -> None:
    shapes: dict[str, tuple[int, ...]] = {"words": (WORDS, WIDTH), "positions": (POSITIONS, WIDTH)}
    norms = ["norm"]
    for layer in (f"layers.{number}" for number in range(LAYERS)):
        norms += [f"{layer}.norm1", f"{layer}.norm2"]
        sides = {
            f"attention.{name}": (WIDTH, WIDTH) for name in ("query", "key", "value", "output")
        }
        for name, shape in (sides | {"up": (WIDTH, HIDDEN), "down": (HIDDEN, WIDTH)}).items():
            shapes |= {f"{layer}.{name}.w": shape, f"{layer}.{name}.b": shape[1:]}
    shapes |= {f"{norm}.{part}": (WIDTH,) for norm in norms for part in ("gain", "bias")}

    random = np.random.default_rng(0)
    tensors = {
        name: random.normal(name.endswith("gain"), 0.3, shape).round(4).astype(np.float32)
        for name, shape in shapes.items()
    }
    save_file(tensors, Path(__file__).with_name("weights.safetensors"))


if __name__ == "__main__":
    main()
