"""Runs outside programs: mnc, the C compiler and what they build."""

import os
import subprocess
from pathlib import Path

TIMEOUT_SECONDS = 180


class Failed(Exception):
    """Something that was being measured gave no answer."""


def output_of(command: list[str], seconds: int = TIMEOUT_SECONDS) -> str:
    name = Path(command[0]).name
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise Failed(f"{name} took more than {seconds} s") from None
    except OSError as error:
        raise Failed(f"{name} did not start: {error.strerror}") from None
    if result.returncode != 0:
        raise Failed(f"{name} exited with {result.returncode}: {result.stderr.strip()}")
    return result.stdout


def build_c(source: Path) -> str:
    """Builds an executable in the working folder and returns its path."""
    executable = str(Path(source.stem).absolute())
    output_of([os.environ.get("CC", "cc"), "-O2", "-pthread", str(source), "-o", executable])
    return executable


def build_maned(mnc: str, source: str, name: str, *flags: str) -> str:
    """Builds an executable from Maned text in the working folder and returns its path."""
    executable = str(Path(name).absolute())
    Path(f"{name}.mnd").write_text(source)
    output_of([mnc, "build", f"{name}.mnd", "-o", executable, *flags])
    return executable
