"""How kernels are compiled and cached.

numba judges a cached kernel by its own file alone, so it would miss an edit to a function that the kernel calls in
another file. The cache folder is therefore named after the contents of every file that holds a kernel.
"""

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_MARKS = (b"@kernel", b"@inlined", b"@intrinsic")


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code between runs where a folder is writable."""
    return _compile(function)


def bare_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so is spared the counting of references to its arrays."""
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A step of a kernel, with no cost for the call."""
    return numba.njit(function, forceinline=True, error_model="numpy", _nrt=False, no_cpython_wrapper=True)


def _compile(function: Function, **options: bool) -> Function:
    folder = _cache_folder()
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder or usual
    try:
        return numba.njit(function, cache=folder is not None, nogil=True, error_model="numpy", **options)
    finally:
        numba.config.CACHE_DIR = usual


@functools.cache
def _cache_folder() -> str | None:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source = path.read_bytes()
        if path.name == "layout.py" or b"@bare_kernel" in source or any(mark in source for mark in _MARKS):
            digest.update(source)
    base = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("keepsight")
    folder = Path(base, f"kernels-{digest.hexdigest()[:16]}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return str(folder)
