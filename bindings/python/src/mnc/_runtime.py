"""Loads a compiled library, and calls its flows.

A pickle carries this file's text, so that a worker needs only NumPy. It therefore imports nothing
else of the package, and raises only built-in exceptions, which any process can unpickle.
"""

import ctypes
import functools
import inspect
import json
import operator
import os
import struct
import sys
import tempfile
import warnings
import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.int32]

_INT32 = np.iinfo(np.int32)


class Input(NamedTuple):
    """A parameter of a flow, with what was promised of it. A length of `None` is any."""

    name: str
    shape: tuple[int | None, ...] | None
    range: tuple[int, int] | None


class Flow:
    """A compiled flow. Any number of threads may call it at once, and it can be pickled."""

    name: str
    inputs: tuple[Input, ...]
    outputs: tuple[str, ...]
    unit: int
    """The stored integer that stands for 1."""

    def __init__(self, code: "_Code", description: Mapping[str, Any]) -> None:
        def frozen(items: list[Any] | None) -> Any:
            return None if items is None else tuple(items)

        self.name = self.__name__ = description["name"]
        self.inputs = tuple(
            Input(entry["name"], frozen(entry["shape"]), frozen(entry["range"]))
            for entry in description["inputs"]
        )
        self.outputs = tuple(description["outputs"])
        self.unit = description["unit"]
        self._scales = description.get("scales")
        self._code = code
        self._names = [entry.name for entry in self.inputs]
        self._function = code.function(description["symbol"], ctypes.c_int32, [ctypes.c_void_p] * 3)

    # `Any` stands for the tuple, so that a caller who knows the flow needs no cast.
    def __call__(self, /, *args: ArrayLike, **kwargs: ArrayLike) -> Array | Any:
        """Gives the flow's one return, or a tuple of them all.

        Raises:
            TypeError: An input is missing or unknown, or does not hold integers.
            ValueError: The flow refuses the data.
        """
        return _one_or_all(self._run(self._arguments(args, kwargs)))

    def run(self, /, *args: ArrayLike, **kwargs: ArrayLike) -> dict[str, Array]:
        """Like a call, but gives the returns by name."""
        return dict(zip(self.outputs, self._run(self._arguments(args, kwargs)), strict=True))

    def floats(self, /, *args: ArrayLike, **kwargs: ArrayLike) -> NDArray[np.float64] | Any:
        """Like a call, but takes and gives real numbers, exactly as `--inputs` and `--json` do.

        An input or an output with no decimal places, such as a label, holds integers.
        """
        if self._scales is None:
            raise ValueError("this library does not state its scales; build it again")
        inputs = zip(
            self._names, self._arguments(args, kwargs), self._scales["inputs"], strict=True
        )
        returns = self._run([_scaled(name, value, scale) for name, value, scale in inputs])
        units = (scale["unit"] for scale in self._scales["outputs"])
        both = zip(returns, units, strict=True)
        return _one_or_all([it if unit == 1 else it / unit for it, unit in both])

    def _run(self, values: Sequence[ArrayLike]) -> list[Array]:
        arrays = list(map(stored_integers, self._names, values))
        return self._code.call(self._function, arrays, len(self.outputs))

    def _arguments(
        self, args: Sequence[ArrayLike], kwargs: Mapping[str, ArrayLike]
    ) -> list[ArrayLike]:
        later = self._names[len(args) :]
        if len(args) > len(self._names) or kwargs.keys() != set(later):
            given = ", ".join([f"{len(args)} by position", *kwargs])
            raise TypeError(
                f"{self.name}() takes the inputs ({', '.join(self._names)}), but got {given}; "
                "an in:: default applies only if the input is frozen"
            )
        return [*args, *(kwargs[name] for name in later)]

    def __repr__(self) -> str:
        return f"<mnc.Flow {self.name}({', '.join(self._names)}) -> {', '.join(self.outputs)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (Library(self._code), self.name)


class Library(Mapping[str, Flow]):
    """A program's flows by name, which are also its attributes. It can be pickled."""

    def __init__(self, code: "_Code") -> None:
        self._code = code
        self._flows = {entry["name"]: Flow(code, entry) for entry in code.interface["flows"]}

    def __getitem__(self, name: str) -> Flow:
        return self._flows[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._flows)

    def __len__(self) -> int:
        return len(self._flows)

    def __getattr__(self, name: str) -> Flow:
        if name not in self._flows:
            raise AttributeError(f"no flow is named {name!r}; there are: {', '.join(self)}")
        return self._flows[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __call__(self, /, *args: ArrayLike, **kwargs: ArrayLike) -> Array | Any:
        """Calls the program's only flow."""
        return self._only_flow()(*args, **kwargs)

    @property
    def floats(self) -> Any:
        """`Flow.floats` of the program's only flow, unless a flow has this name."""
        return self._flows.get("floats") or self._floats

    def _floats(self, /, *args: ArrayLike, **kwargs: ArrayLike) -> Any:
        return self._only_flow().floats(*args, **kwargs)

    def _only_flow(self) -> Flow:
        if len(self) != 1:
            raise TypeError(f"the program has {len(self)} flows; call one of: {', '.join(self)}")
        (flow,) = self._flows.values()
        return flow

    # Schedulers put callables in sets, which a mapping's equality would forbid.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the shared library, for `load`."""
        with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
            draft = Path(folder, "library")
            draft.write_bytes(self._code.image)
            draft.replace(path)

    def __repr__(self) -> str:
        return f"<mnc.Library of {', '.join(self)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        reopen = operator.methodcaller("_open", self._code.image, self._code.threads)
        return reopen, (_ThisModule(),)


def load(library: str | os.PathLike[str], *, threads: int = 0) -> Library:
    """Loads what `mnc build --emit lib` or `Library.save` wrote. It is native code, so trust it.

    Args:
        library: The file, which is read once and may then be replaced or removed.
        threads: The most threads that one call uses; 0 is every core.
    """
    if not 0 <= operator.index(threads) <= _INT32.max:
        raise ValueError(f"threads is a count, or 0 for every core, and not {threads}")
    image = Path(library).read_bytes()
    try:
        return _open(image, int(threads))
    except ValueError as error:
        raise ValueError(f"cannot load {library}: {error}") from None


# A worker unpickles the same flow for each task, and should keep its contexts between them.
@functools.lru_cache(maxsize=8)
def _open(image: bytes, threads: int) -> Library:
    return Library(_Code(image, threads))


def _one_or_all(returns: list[Any]) -> Any:
    return returns[0] if len(returns) == 1 else tuple(returns)


def _unmasked(name: str, value: ArrayLike) -> NDArray[Any]:
    if np.ma.is_masked(value):
        raise ValueError(f"input '{name}' has masked elements; fill them first")
    return np.asarray(value)


def _scaled(name: str, value: ArrayLike, scale: Mapping[str, Any]) -> NDArray[np.int64]:
    """Each float counts as its shortest decimal, which is rounded half away from zero."""
    array, unit, (lowest, highest) = _unmasked(name, value), scale["unit"], scale["clamp"]
    if array.dtype.kind not in "biuf":
        raise TypeError(f"input '{name}' holds {array.dtype}, and not real numbers")
    if not np.isfinite(array).all():
        raise ValueError(f"input '{name}' holds a NaN or an infinity")
    if unit == 1 and array.dtype.kind == "f" and (array % 1).any():
        raise ValueError(
            f"input '{name}' takes whole numbers, and holds a fraction; if the model is "
            "quantised, apply the scale and the zero point that its report.md gives"
        )
    # Anything larger is outside int32 at every scale, and this keeps the arithmetic finite.
    real = np.clip(array.reshape(-1).astype(np.float64), -(2.0**32), 2.0**32)
    if array.dtype.kind == "f" and array.itemsize < real.itemsize:
        narrow, scaled = array.reshape(-1).astype(np.float32), np.abs(real) * unit
        # Only near a tie can the shortest decimal round otherwise than the binary value.
        is_doubtful = (np.abs(scaled % 1 - 0.5) <= scaled * 2.0**-23) & (np.abs(real) < 2.0**32)
        real[is_doubtful] = narrow[is_doubtful].astype(str).astype(np.float64)
    below = np.floor(np.abs(real) * unit)
    # The division gives the float nearest the tie, of which the tie is the shortest decimal.
    exact = np.copysign(below + (np.abs(real) >= (below + 0.5) / unit), real).astype(np.int64)
    stored: NDArray[np.int64] = np.clip(exact, lowest, highest)
    if clamped := np.count_nonzero(stored != exact):
        message = f"input '{name}': {clamped} of {exact.size} clamped to quantmin..quantmax"
        warnings.warn(message, stacklevel=3)
    return stored.reshape(array.shape)


def stored_integers(name: str, value: ArrayLike) -> Array:
    """The value as a flow reads it. An aligned, C-contiguous int32 array is not copied."""
    array = _unmasked(name, value)
    if array.size and not np.can_cast(array.dtype, np.int32):
        if array.dtype.kind not in "iu":
            raise TypeError(
                f"input '{name}' holds {array.dtype}, but a flow takes stored integers within "
                "int32; to pass real numbers, call the flow's `floats`"
            )
        for extreme in (int(array.min()), int(array.max())):
            if not _INT32.min <= extreme <= _INT32.max:
                raise ValueError(f"input '{name}' holds {extreme}, which is outside int32")
    array = array.astype(np.int32, order="C", copy=False)
    return array if array.flags.aligned else array.copy()


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("rank", ctypes.c_int64),
    )


class _Code:
    """A loaded library with its idle contexts. ctypes releases the GIL around each call."""

    def __init__(self, image: bytes, threads: int) -> None:
        self.image, self.threads, self.interface = image, threads, _read_interface(image)
        # The loader knows a library by its path, so only a fresh one is sure to load these bytes.
        with tempfile.NamedTemporaryFile(prefix="mnc-", suffix=".so") as file:
            file.write(image)
            file.flush()
            try:
                self._library = ctypes.CDLL(file.name)
            except OSError as error:
                raise OSError(
                    f"cannot load compiled code: {error}; it needs Linux on the architecture "
                    "that built it, and a TMPDIR that allows execution"
                ) from None
        stem, pointer = f"{self.interface['prefix']}_context", ctypes.c_void_p
        self._new = self.function(f"{stem}_new", pointer, [ctypes.c_int32])
        self._error = self.function(f"{stem}_error", ctypes.c_char_p, [pointer])
        self._idle: list[int] = []
        free = self.function(f"{stem}_free", None, [pointer])
        # At exit, a daemon thread may still be inside a flow.
        weakref.finalize(self, _unload, self._library, free, self._idle).atexit = False

    def function(self, symbol: str, result: Any, parameters: list[Any]) -> Any:
        function = self._library[symbol]
        function.restype, function.argtypes = result, parameters
        return function

    def call(self, function: Any, arrays: list[Array], returns: int) -> list[Array]:
        inputs = (_Tensor * len(arrays))(
            *[_Tensor(array.ctypes.data, array.ctypes.shape, array.ndim) for array in arrays]
        )
        outputs = (_Tensor * returns)()
        context = self._take_context()
        try:
            if function(context, inputs, outputs) != 0:
                raise ValueError(self._error(context).decode(errors="replace"))
            return [_copied(output) for output in outputs]
        finally:
            self._idle.append(context)

    def _take_context(self) -> int:
        # `pop` is atomic, so there is no lock for a fork to leave held.
        try:
            return self._idle.pop()
        except IndexError:
            context: int | None = self._new(self.threads)
        if context is None:
            raise MemoryError("no memory for a context")
        return context


def _copied(output: _Tensor) -> Array:
    array = np.empty(output.shape[: output.rank], np.int32)
    ctypes.memmove(array.ctypes.data, output.data, array.nbytes)
    return array


def _unload(library: ctypes.CDLL, free: Any, contexts: list[int]) -> None:
    for context in contexts:
        free(context)
    ctypes.CDLL(None).dlclose(ctypes.c_void_p(library._handle))


def _read_interface(image: bytes) -> Any:
    """Finds the JSON of mnc's ELF note, whose type is the version of its format."""
    note_section, known_version = 7, 1
    if not image.startswith(b"\x7fELF\x02\x01"):
        raise ValueError("it is not a shared library; build one with `mnc build --emit lib`")
    # The section table comes last, so reading it also finds a file that would crash the loader.
    try:
        table, entry_bytes, entries = struct.unpack_from("<40xQ10xHH", image)
        starts = (table + number * entry_bytes for number in range(entries))
        sections = [struct.unpack_from("<4xI16xQ32x", image, start) for start in starts]
        for start in (start for kind, start in sections if kind == note_section):
            length, version, owner = struct.unpack_from("<4xII4s", image, start)
            if owner == b"mnc\0" and version != known_version:
                raise ValueError("it comes from a later mnc; upgrade this package")
            if owner == b"mnc\0":
                return json.loads(image[start + 16 :][:length])
    except (struct.error, OverflowError):
        raise ValueError("it is cut short or damaged") from None
    raise ValueError("it does not come from `mnc build --emit lib`")


# Uses the installed copy of this module if that has the same text, and else the pickle's own.
_FIND_MODULE = """
import hashlib, sys, types
try:
    import mnc._runtime as module
except ImportError:
    module = None
if getattr(module, "_SOURCE", None) != source:
    name = "_mnc_runtime_" + hashlib.sha256(source.encode()).hexdigest()[:16]
    if name not in sys.modules:
        module = types.ModuleType(name)
        module._SOURCE = source
        exec(compile(source, name, "exec"), vars(module))
        sys.modules.setdefault(name, module)
    module = sys.modules[name]
"""
_SOURCE: str = globals().get("_SOURCE") or inspect.getsource(sys.modules[__name__])


class _ThisModule:
    """Unpickles as this module, whether or not the package is installed there."""

    def __reduce__(self) -> tuple[Any, ...]:
        scope = {"finder": _FIND_MODULE, "source": _SOURCE}
        return eval, ("exec(finder, globals()) or module", scope)
