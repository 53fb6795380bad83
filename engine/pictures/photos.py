"""Reading and writing photos. Whatever their format, they come out upright, as 8-bit BGR."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from ..errors import KeepsightError
from ..limits import MOST_PIXELS
from . import jpeg

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "PPM")
_HEIC_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")  # at the fifth byte of the file
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error)  # what Pillow's readers raise
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations that swap width and height
_EXIF_INTEGERS = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i"}  # EXIF's types, as `struct` spells them
_EXIF_ENTRY_BYTES = 12
_FILLERS = (0x00, 0xA5)
_OPAQUE = 255
_SIXTEEN_TO_EIGHT_BITS = 255 / 65535


class PhotoSize(NamedTuple):
    """The size of a photo once it is upright, and whether it is stored on its side."""

    width: int
    height: int
    sideways: bool


def read_photo(path: Path | str, alpha: bool = False) -> np.ndarray:
    """Return a photo as BGR. With `alpha`, one that has transparent pixels comes as BGRA."""
    with _file(path) as file:
        return _decode(file, str(path), alpha)


def decode_photo(data: bytes, name: str, alpha: bool = False) -> np.ndarray:
    """Do as `read_photo` for a file's content. `name` is for messages."""
    return _decode(io.BytesIO(data), name, alpha)


def write_photo(path: Path, image: np.ndarray) -> None:
    """Save a BGR or BGRA image in the format that the name tells."""
    if not cv2.haveImageWriter(f"photo{path.suffix}"):
        raise KeepsightError(f"cannot save a picture as {path}; end its name with .jpg or .png")
    try:
        path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
    except OSError as error:
        raise KeepsightError(f"cannot write {path}: {error.strerror}; choose another place") from None


def pillow_pixels(photo: Image.Image, alpha: bool = False) -> np.ndarray:
    """Do as `read_photo` for a Pillow image, which stays as it is."""
    if not 0 < photo.width * photo.height <= MOST_PIXELS:
        raise KeepsightError(f"a picture must have from 1 to {MOST_PIXELS:,} pixels, not {photo.width}x{photo.height}")
    try:
        return _pixels(photo, alpha)
    except (*_DAMAGE, AssertionError, AttributeError) as error:  # the last two are how Pillow meets a closed file
        raise KeepsightError(
            f"the PIL image cannot be read ({str(error) or 'closed'}); give its path instead"
        ) from None


def is_plain(path: Path) -> bool:
    """Tell whether any program would read this photo alike: an opaque JPEG or PNG, stored upright."""
    with _file(path) as file, _opened(file, str(path)) as photo:
        if photo.format not in ("JPEG", "PNG") or photo.mode not in ("RGB", "L") or _orientation(photo) in _TO_UPRIGHT:
            return False
        file.seek(-len(jpeg.END), io.SEEK_END)
        return photo.format == "PNG" or file.read() == jpeg.END


def photo_size(path: Path, content: BinaryIO | None = None) -> PhotoSize:
    """Return the size that `read_photo` would give, from the header of the file or of `content`."""
    with content or _file(path) as file, _opened(file, str(path)) as photo:
        if photo.format != "TIFF" and _orientation(photo) in _SIDEWAYS:
            return PhotoSize(photo.height, photo.width, sideways=True)
        return PhotoSize(photo.width, photo.height, sideways=False)  # Pillow gives a TIFF's size upright


def photo_time(path: Path) -> float | None:
    """Return the Unix time at which a photo was taken, if its EXIF tells. A time with no zone is local."""
    with _file(path) as file, _opened(file, str(path)) as photo, suppress(*_DAMAGE, TypeError, OverflowError):
        if "exif" in photo.info or photo.format == "TIFF":  # Pillow would decode all of a PNG to look for more
            exif, tags = photo.getexif(), ExifTags.Base
            told = dict(exif) | exif.get_ifd(ExifTags.IFD.Exif)
            text = str(told.get(tags.DateTimeOriginal) or told.get(tags.DateTime)).strip("\0 ")
            moment = datetime.fromisoformat(text.replace(":", "-", 2))
            with suppress(ValueError):
                moment = moment.replace(tzinfo=datetime.strptime(str(told.get(tags.OffsetTimeOriginal)), "%z").tzinfo)
            return moment.timestamp()
    return None


def _file(path: Path | str) -> BinaryIO:
    try:
        return open(path, "rb")
    except OSError as error:
        raise KeepsightError(f"cannot read {path}: {error.strerror}; check the path") from None


@contextmanager
def _opened(file: BinaryIO, name: str) -> Iterator[Image.Image]:
    too_large = KeepsightError(f"{name} has more than {MOST_PIXELS / 1e6:.0f} megapixels; scale it down")
    try:
        # Pillow warns of odd metadata, which does no harm, and of sizes that are within our own limit.
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as photo:
            if photo.width * photo.height > MOST_PIXELS:
                raise too_large
            yield photo
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        file.seek(0)
        if file.read(12)[4:].startswith(_HEIC_BRANDS):
            raise KeepsightError(f"{name} is a HEIC photo, which cannot be read; export it as JPEG") from None
        raise KeepsightError(f"{name} is not a photo, or is damaged; use JPEG, PNG, WebP, BMP or TIFF") from None
    except _DAMAGE as error:
        raise KeepsightError(f"{name} is damaged ({error}); copy or export it again") from None


def _decode(file: BinaryIO, name: str, alpha: bool) -> np.ndarray:
    with _opened(file, name) as photo:
        try:
            return _pixels(photo, alpha)
        except OSError:
            file.seek(0)
            if photo.format not in ("JPEG", "MPO") or (pixels := _unended_jpeg(file.read())) is None:
                raise
            return pixels


def _unended_jpeg(data: bytes) -> np.ndarray | None:
    """Return the pixels of a JPEG that lacks its end marker, or None if it lacks some of them too."""
    end, has_last_scan = jpeg.extent(data)
    if not has_last_scan:
        return None
    first, second = (_pixels(Image.open(io.BytesIO(jpeg.ended(data[:end], filler)))) for filler in _FILLERS)
    return first if np.array_equal(first, second) else None


def _pixels(photo: Image.Image, alpha: bool = False) -> np.ndarray:
    photo.load()  # which turns a TIFF upright, and drops its orientation
    if (turn := _TO_UPRIGHT.get(_orientation(photo))) is not None:
        photo = photo.transpose(turn)
    if photo.mode.startswith("I"):  # deep grey, which Pillow would clip rather than scale
        grey = cv2.convertScaleAbs(np.asarray(photo, np.float32), alpha=_SIXTEEN_TO_EIGHT_BITS)
        return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    if not photo.has_transparency_data:
        return cv2.cvtColor(np.asarray(photo if photo.mode == "RGB" else photo.convert("RGB")), cv2.COLOR_RGB2BGR)
    pixels = np.asarray(photo.convert("RGBA"))
    keeps_alpha = alpha and pixels[..., 3].min() < _OPAQUE
    return cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA if keeps_alpha else cv2.COLOR_RGBA2BGR)


def _orientation(photo: Image.Image) -> int:
    with suppress(*_DAMAGE, TypeError):
        if isinstance(told := photo.getexif().get(ExifTags.Base.Orientation), int):
            return told
    with suppress(struct.error, KeyError):
        return _orientation_entry(photo.info["exif"].removeprefix(b"Exif\0\0"))
    return 1


def _orientation_entry(exif: bytes) -> int:
    """Read that one entry of EXIF's first table. Pillow gives up at any bad entry before it."""
    order = "<" if exif.startswith(b"II") else ">"
    (table,) = struct.unpack_from(f"{order}I", exif, 4)
    (count,) = struct.unpack_from(f"{order}H", exif, table)
    for entry in range(count):
        tag, kind, _, value = struct.unpack_from(f"{order}HHI4s", exif, table + 2 + entry * _EXIF_ENTRY_BYTES)
        if tag == ExifTags.Base.Orientation:
            return struct.unpack_from(order + _EXIF_INTEGERS[kind], value)[0]
    return 1
