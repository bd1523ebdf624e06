"""Runs one statement under the `mnc` that the environment variable MNC names."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest


class Maned:
    def __init__(self, folder):
        self.folder = folder
        self.mnc = Path(os.environ["MNC"]).resolve()

    def stored(self, terms, *, places=0, results=1, use="", **inputs):
        """Takes and gives stored integers. `--verify` makes native code agree with them too."""
        targets = [f"result{position}" for position in range(results)]
        (self.folder / "p.mnd").write_text(
            f"mnd::quantmax=1; mnd::quantmin=0; mnd::quantres={places};\n"
            + (f"use std::{use};\n" if use else "")
            + f"calc::lambda_flow main({', '.join(inputs)}) {{\n{terms} {', '.join(targets)} =\n}}"
            + f" return {', '.join(targets)};\n"
            + "".join(f'out::{name} = csv("{name}.npy");\n' for name in targets)
        )
        command = [self.mnc, "run", "p.mnd", "--verify", "--deny", "warnings"]
        for name, value in inputs.items():
            np.save(self.folder / f"{name}.npy", np.asarray(value, np.int32))
            command += ["--in", f"{name}=@{name}.npy"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        found = [np.load(self.folder / f"{name}.npy").astype(np.int64) for name in targets]
        return found if results > 1 else found[0]

    def agrees(self, terms, reference, within, *, places=4, use="", **reals):
        """Asserts that each result is within that many stored units of the reference's.

        Integer arrays are passed as they are. Both sides get the same, rounded real numbers.
        """
        unit, reals = 10**places, {name: np.asarray(value) for name, value in reals.items()}
        units = {name: unit if value.dtype.kind == "f" else 1 for name, value in reals.items()}
        given = {name: np.round(value * units[name]) for name, value in reals.items()}
        wanted = reference(*(given[n] / unit if units[n] > 1 else reals[n] for n in reals))
        wanted = list(wanted) if isinstance(wanted, tuple) else [wanted]
        found = self.stored(terms, places=places, results=len(wanted), use=use, **given)
        for ours, theirs in zip(found if len(wanted) > 1 else [found], wanted, strict=True):
            assert ours.shape == np.shape(theirs)
            error = np.abs(ours - np.asarray(theirs) * unit).max()
            print(f"\n{error:8.3f} {terms}", end="")
            assert error <= within + 1e-3


@pytest.fixture
def maned(tmp_path):
    return Maned(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
