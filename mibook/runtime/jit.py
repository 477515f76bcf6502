"""The one way that mibook compiles a function."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba import extending

CHECKED = bool(vars(numba.config)["BOUNDSCHECK"])
"""Whether kernels check their indices, as with NUMBA_BOUNDSCHECK=1."""
intrinsic: Any = extending.intrinsic
"""Marks a function that writes LLVM IR. Callers leave out its first argument."""
inner: Any = extending.register_jitable(error_model="numpy", _nrt=False)
"""Marks a function that only compiled code calls, and that allocates nothing."""
inlined: Any = extending.register_jitable(error_model="numpy", _nrt=False, forceinline=True)
"""Marks an `inner` function that is too short to be worth a call."""
_MARKS = {"compiled", "in_place", "inlined", "inner", "intrinsic"}


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, Number | str | np.ndarray)


@cache
def _digest(module: ModuleType) -> str:
    """Stands for a module, and all that its kernels can take from the package's other modules."""
    parts: list[object] = [Path(module.__file__ or "").read_bytes()]
    package = module.__name__.partition(".")[0]
    for name, value in sorted(vars(module).items()):
        if name.startswith("__"):
            continue
        if _is_constant(value):
            parts.append(value.tobytes() if isinstance(value, np.ndarray) else value)
            continue
        is_module = isinstance(value, ModuleType)
        home = value if is_module else sys.modules.get(getattr(value, "__module__", ""))
        if home and home is not module and home.__name__.partition(".")[0] == package:
            has_kernels = _MARKS & vars(home).keys()
            parts.append(_digest(home) if is_module or has_kernels else None)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a serial kernel that releases the GIL, and keep it on disk where possible."""
    # numba watches only the function's own file, so the cache is named after all else that counts.
    function.__qualname__ += f"_{_digest(sys.modules[function.__module__])}{'_checked' * CHECKED}"
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No folder is writable.
        return numba.njit(**options)(function)


def in_place(function: Callable[..., Any]) -> Any:
    """`compiled`, for a kernel that neither makes nor returns an array. It compiles sooner."""
    return compiled(function, _nrt=False)
