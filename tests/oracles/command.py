"""Runs the `mnc` that the environment variable MNC names."""

import os
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def write_program(folder: Path, statements: str, places: int) -> list[str]:
    header = f"mnd::quantmax=2000;\nmnd::quantmin=-2000;\nmnd::quantres={places};\n"
    (folder / "p.mnd").write_text(header + statements + "\n")
    return [str(Path(os.environ["MNC"]).resolve()), "run", "p.mnd"]


def run(folder: Path, statements: str, *flags: str, places: int = 0) -> str:
    """Runs the statements as a program, and returns what it prints."""
    command = [*write_program(folder, statements, places), *flags]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def peak_bytes(folder: Path, statements: str) -> int:
    """The peak resident size of a run, as GNU time reports it."""
    command = ["/usr/bin/time", "--format=%M", *write_program(folder, statements, 0)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return int(result.stderr.split()[-1]) * 1024


def answer(folder: Path, source: str, places: int = 0) -> NDArray[np.int32]:
    """The stored integers that an `in::` source gives."""
    run(folder, f'in::x = {source};\nout::x = csv("y.npy");', places=places)
    return np.asarray(np.load(folder / "y.npy"))
