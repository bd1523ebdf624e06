"""Import models and compile Maned programs with mnc, and call their flows on NumPy arrays."""

from mnc._compiler import CompileError, compile, import_model
from mnc._runtime import Flow, Input, Library, load

__all__ = ["CompileError", "Flow", "Input", "Library", "compile", "import_model", "load"]
__version__ = "0.1.0"
