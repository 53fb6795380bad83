"""The container of every stored model: a ZIP file with a JSON header and NumPy arrays, and no pickle."""

import io
import json
import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from ..errors import KeepsightError
from ..limits import MOST_MODEL_BYTES
from .locking import locked
from .writing import write_atomically

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]

_HEADER = "header.json"
_MOST_HEADER_BYTES = 16 << 20
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


def pack(kind: str, version: int, header: Header, arrays: Mapping[str, np.ndarray], compress: bool = True) -> bytes:
    """Return the archive's bytes. Equal contents give equal bytes."""
    if sum(array.nbytes for array in arrays.values()) > MOST_MODEL_BYTES:
        raise KeepsightError(f"the {kind} would pass the limit of {MOST_MODEL_BYTES >> 20} MB; split it in two")
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps({**header, "kind": kind, "version": version}), method)
        for name, array in arrays.items():
            member = io.BytesIO()
            np.save(member, np.asarray(array, order="C"), allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), method, compresslevel=1)
    return packed.getvalue()


def unpack(file: IO[bytes], name: str, kind: str, version: int) -> tuple[Header, Arrays]:
    """Read an archive of this kind, in any format up to `version`. Errors call it `name`."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            unpacked = sum(member.file_size for member in members)
            if unpacked > MOST_MODEL_BYTES or archive.getinfo(_HEADER).file_size > _MOST_HEADER_BYTES:
                raise KeepsightError(f"{name} unpacks to more than the limit of {MOST_MODEL_BYTES >> 20} MB")
            header = json.loads(archive.read(_HEADER))
            if header["kind"] != kind:
                raise KeepsightError(f"{name} holds a {header['kind']!r}, not a {kind!r}; check the file's name")
            if header["version"] > version:
                raise KeepsightError(f"{name} was written by a newer Keepsight; upgrade to open it")
            arrays = [member for member in members if member.filename != _HEADER]
            return header, {member.filename.removesuffix(".npy"): _read_array(archive, member) for member in arrays}
    except _DAMAGE as error:
        raise damaged(name, kind) from error


def damaged(name: str, kind: str) -> KeepsightError:
    """Return the error for a file that cannot be trusted."""
    return KeepsightError(f"{name} is damaged or is not a Keepsight {kind}; restore it or make it again")


def write_archive(
    path: str | os.PathLike[str],
    kind: str,
    version: int,
    header: Header,
    arrays: Mapping[str, np.ndarray],
    compress: bool = True,
) -> None:
    """Store an archive atomically, after any change to the file that is under way."""
    packed = pack(kind, version, header, arrays, compress)
    with locked(path):
        write_atomically(path, packed)


def read_archive(path: str | os.PathLike[str], kind: str, version: int) -> tuple[Header, Arrays]:
    """Read a stored archive. The header gains `kind` and `version`."""
    try:
        with open(path, "rb") as file:
            return unpack(file, str(path), kind, version)
    except OSError as error:
        raise KeepsightError(f"cannot read the {kind} {path}: {error.strerror}; check the path") from error


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    """Check the shape that the member claims against its size, before any memory is taken for it."""
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise ValueError(f"{member.filename} is not as long as it says")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)
