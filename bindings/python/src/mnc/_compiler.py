"""Runs the `mnc` command to import a model or build a library. Calling flows needs none of it."""

import operator
import os
import subprocess
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from mnc._runtime import Library, load, stored_integers

Shape = Sequence[int | None] | str

_OVERFLOW_FLAGS = {"wrap": [], "trap": ["--trap-overflow"], "saturate": ["--quant-mode=sat"]}
_USAGE_STATUS = 2


class CompileError(Exception):
    """The compiler's diagnostics, and its exit status as `status`."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def compile(
    path: str | os.PathLike[str],
    *,
    shapes: Mapping[str, Shape] | None = None,
    ranges: Mapping[str, tuple[int, int]] | None = None,
    freeze: Iterable[str] | Mapping[str, ArrayLike | None] | None = None,
    flow: str | None = None,
    cpu: str | None = None,
    overflow: Literal["wrap", "trap", "saturate"] = "wrap",
    deny_wrap: bool = False,
    verify: bool = False,
    threads: int = 0,
    cwd: str | os.PathLike[str] | None = None,
) -> Library:
    """Compiles a Maned source file, and loads its flows.

    Args:
        path: The `.mnd` file.
        shapes: Promised shapes, such as `(None, 64)`, where `None` is any length, or `"?x64"`.
        ranges: Promised bounds on stored integers, both included.
        freeze: The inputs that become constants: names, whose `in::` values are taken, or a
            mapping from names to arrays.
        flow: The only flow to compile, which may be a helper.
        cpu: The one CPU to build for, such as `"native"`.
        overflow: What becomes of a result that does not fit.
        deny_wrap: Refuses a program that is not proved free of wrapping.
        verify: Compares the library with the interpreter first.
        threads: The most threads that one call uses; 0 is every core.
        cwd: The folder in which the program's relative paths start.

    Raises:
        CompileError: The program is refused, or `mnc` cannot be run.
    """
    if overflow not in _OVERFLOW_FLAGS:
        raise ValueError(f"overflow is one of {', '.join(_OVERFLOW_FLAGS)}, not {overflow!r}")
    flags = [
        *(f"--shape={name}={_shape_text(shape)}" for name, shape in (shapes or {}).items()),
        *(f"--range={name}={low}..{high}" for name, (low, high) in (ranges or {}).items()),
        *(f"--{flag}={value}" for flag, value in [("flow", flow), ("cpu", cpu)] if value),
        *(flag for flag, is_set in [("--deny-wrap", deny_wrap), ("--verify", verify)] if is_set),
        *_OVERFLOW_FLAGS[overflow],
    ]
    source = path if cwd is None else Path(path).absolute()
    with tempfile.TemporaryDirectory(prefix="mnc-") as name:
        library = Path(name, "flows.so")
        flags += _freeze_flags(freeze or [], Path(name))
        _run(["build", "--emit=lib", f"--output={library}", *flags, "--", os.fspath(source)], cwd)
        return load(library, threads=threads)


def import_model(
    model: str | os.PathLike[str],
    *,
    output: str | os.PathLike[str] | None = None,
    calibrate: str | os.PathLike[str] | Mapping[str, ArrayLike] | np.ndarray | None = None,
    precision: Literal[8, 16] | None = None,
    quantres: int | None = None,
    **options: Any,
) -> Library:
    """Imports a trained model as `mnc import` does, then compiles and loads it.

    Args:
        model: A `.tflite` or `.onnx` file, or a Hugging Face folder.
        output: The folder in which to keep the program, its tensors and the report.
        calibrate: Sample inputs along axis 0: an array, one for each input by name, or a file.
        precision: The most bits in a factor of a product.
        quantres: The decimal places of real numbers.
        options: The keywords of `compile`.

    Raises:
        CompileError: The model is refused, or `mnc` cannot be run.
    """
    with tempfile.TemporaryDirectory(prefix="mnc-") as scratch:
        if not isinstance(calibrate, str | os.PathLike | None):
            arrays = calibrate if isinstance(calibrate, Mapping) else {"arr_0": calibrate}
            calibrate = _saved_samples(arrays, Path(scratch, "samples.npz"))
        folder = Path(scratch, "model") if output is None else Path(output)
        values = {"calibrate": calibrate, "precision": precision, "quantres": quantres}
        flags = [f"--{flag}={value}" for flag, value in values.items() if value is not None]
        printed = _run(["import", f"--output={folder}", *flags, "--", os.fspath(model)], None)
        for line in printed.splitlines():
            if line.startswith("note: "):
                warnings.warn(line.removeprefix("note: "), stacklevel=2)
        return compile(folder / "model.mnd", **options)


def _saved_samples(arrays: Mapping[str, ArrayLike], path: Path) -> Path:
    # `numpy.savez` would take an input that is named `file` for its own argument.
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return path


def _shape_text(shape: Shape) -> str:
    if isinstance(shape, str):
        return shape
    lengths = ("?" if length is None else str(operator.index(length)) for length in shape)
    return "x".join(lengths) or "scalar"


def _freeze_flags(
    freeze: Iterable[str] | Mapping[str, ArrayLike | None], folder: Path
) -> list[str]:
    if not isinstance(freeze, Mapping):
        freeze = dict.fromkeys([freeze] if isinstance(freeze, str) else freeze)
    flags = []
    for position, (name, value) in enumerate(freeze.items()):
        flags.append(f"--freeze={name}")
        if value is not None:
            file = folder / f"{position}.npy"
            np.save(file, stored_integers(name, value))
            flags.append(f"--in={name}=@{file}")
    return flags


def _installed_compiler() -> str | None:
    """The wheel's own, which is not on `PATH` unless its environment has been activated."""
    site = Path(__file__).parents[1]
    for distribution in metadata.distributions(name="mnc", path=[str(site)]):
        for file in (file for file in distribution.files or [] if file.name == "mnc"):
            # `pip install --target` moves the command, and records where it was before.
            for path in (site / "bin/mnc", site / file):
                if path.is_file() and path.stat().st_size == file.size:
                    return str(path)
    return None


def _run(arguments: list[str], cwd: str | os.PathLike[str] | None) -> str:
    name = os.environ.get("MNC") or _installed_compiler() or "mnc"
    # A relative path would lead nowhere from `cwd`.
    compiler = Path(name).absolute() if "/" in name else name
    try:
        finished = subprocess.run(
            [compiler, *arguments],
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except OSError as error:
        if error.filename != compiler:
            raise
        advice = "install the wheel that holds mnc, put mnc on PATH, or name it in the variable MNC"
        raise CompileError(
            f"cannot run {name}: {error.strerror}; {advice}", _USAGE_STATUS
        ) from None
    diagnostics, status = finished.stderr.rstrip(), finished.returncode
    if status != 0:
        raise CompileError(diagnostics or f"{name} ended with status {status}", status)
    if diagnostics:
        warnings.warn(diagnostics, stacklevel=3)
    return finished.stdout
