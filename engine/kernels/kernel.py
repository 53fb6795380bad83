"""How kernels are compiled and cached.

numba judges a cached kernel by its own file alone, so it would miss an edit to a function or a constant that the kernel
takes from another. Each module therefore has a cache folder named after its source and that of all it imports. The
folder goes when that source changes, or when nothing has used it for a month. Other installs have folders of their own.

numba also trusts what it finds there, though a loss of power can leave a file empty or partly zeroed. So each entry
carries a checksum, and one that fails it is compiled and written again.
"""

import functools
import hashlib
import inspect
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_ENGINE = __name__.removesuffix("kernels.kernel")
_IMPORT = re.compile(r"^from (\S+) import (\([^)]*|.*)", re.MULTILINE)  # parsing the files would slow every start
_UNUSED_SECONDS = 30 * 24 * 3600
_DIGITS = 16
_CHECKSUM_BYTES = hashlib.sha256().digest_size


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
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", **options)
    if folder := _cache_folder(function.__module__):
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
        try:
            dispatcher._cache = _CheckedCache(function)  # what `cache=True` does, with numba's own class
        finally:
            numba.config.CACHE_DIR = usual
    return dispatcher


class _CheckedCache(FunctionCache):
    """A cache whose faults cost a compilation, and never a command."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(
            self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp()
        )

    def load_overload(self, signature: object, context: object) -> object:
        """numba would first import all that it can compile, and SciPy. Finished code needs only its allocator."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):  # a full disk
            super().save_overload(signature, compiled)


class _CheckedFiles(IndexDataCacheFile):
    """Each entry is stored with its key, since two processes that compile at once may choose one file name."""

    def save(self, key: object, entry: object) -> None:
        super().save(key, (key, entry))

    def load(self, key: object) -> object:
        stored_key, entry = super().load(key) or (None, None)
        return entry if stored_key == key else None

    def _dump(self, contents: object) -> bytes:
        dumped = super()._dump(contents)
        return dumped + hashlib.sha256(dumped).digest()  # numba's reader stops before this

    def _load_data(self, name: str) -> object:
        stored = Path(self._data_path(name)).read_bytes()
        is_whole = hashlib.sha256(stored[:-_CHECKSUM_BYTES]).digest() == stored[-_CHECKSUM_BYTES:]
        return super()._load_data(name) if is_whole else None

    def _load_index(self) -> dict[object, str]:
        with suppress(Exception):  # damaged bytes can raise anything
            return dict(super()._load_index())
        return {}


@functools.cache
def _cache_folder(module: str) -> str | None:
    """Return a folder named after where the module is installed, and after all that its kernels can depend on."""
    base = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("keepsight"))
    place = f"kernels-{_digest(os.fsencode(inspect.getfile(sys.modules[module])))}"
    folder = base / f"{place}-{_digest(b''.join(_sources(module)))}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(folder)
        for other in base.glob("kernels-" + "[0-9a-f]" * _DIGITS + "*"):
            is_replaced = other != folder and other.name.startswith(place)
            if is_replaced or time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(other, ignore_errors=True)
    return str(folder)


def _sources(module: str) -> Iterator[bytes]:
    """Yield the source of a module, and of each of the engine's that it imports, however indirectly."""
    names = [module]
    for name in names:
        source = Path(inspect.getfile(sys.modules[name])).read_bytes()
        yield source
        for origin, members in _IMPORT.findall(source.decode()):
            origin = resolve_name(origin, sys.modules[name].__package__)
            for found in origin, *(f"{origin}.{member}" for member in re.findall(r"\w+", members)):
                if found.startswith(_ENGINE) and found in sys.modules and found not in names:
                    names.append(found)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_DIGITS]
