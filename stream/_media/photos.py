"""The one loader of photos: whatever their format, they come out upright, as 8-bit BGR."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from keepsight.engine import KeepsightError
from keepsight.engine._limits import MOST_PIXELS

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "PPM")
_HEIC_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")  # at the fifth byte of the file
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations that swap width and height
_OPAQUE = 255
_SIXTEEN_TO_EIGHT_BITS = 255 / 65535


class PhotoSize(NamedTuple):
    """The size of a photo once it is upright, and whether it is stored on its side."""

    width: int
    height: int
    sideways: bool


def read_photo(path: Path | str, alpha: bool = False) -> np.ndarray:
    """Return a photo as BGR. With `alpha`, one that has transparent pixels comes as BGRA."""
    with _file(path) as file, _opened(file, str(path)) as photo:
        return _pixels(photo, alpha)


def decode_photo(data: bytes, name: str, alpha: bool = False) -> np.ndarray:
    """Do as `read_photo` for a file's content. `name` is for messages."""
    with _opened(io.BytesIO(data), name) as photo:
        return _pixels(photo, alpha)


def photo_size(path: Path, content: BinaryIO | None = None) -> PhotoSize:
    """Return the size that `read_photo` would give, from the header of the file or of `content`."""
    with content or _file(path) as file, _opened(file, str(path)) as photo:
        if photo.format != "TIFF" and photo.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS:
            return PhotoSize(photo.height, photo.width, sideways=True)
        return PhotoSize(photo.width, photo.height, sideways=False)  # Pillow gives a TIFF's size upright


def encode_jpeg(image: np.ndarray, quality: int = 85) -> bytes:
    """Return a BGR image as the content of a JPEG file."""
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def write_photo(path: Path, image: np.ndarray) -> None:
    """Save a BGR or BGRA image in the format that the name tells."""
    if not cv2.haveImageWriter(f"photo{path.suffix}"):
        raise KeepsightError(f"cannot save a picture as {path}; end its name with .jpg or .png")
    try:
        path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
    except OSError as error:
        raise KeepsightError(f"cannot write {path}: {error.strerror}; choose another place") from None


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
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        raise KeepsightError(f"{name} is damaged ({error}); copy or export it again") from None


def _pixels(photo: Image.Image, alpha: bool) -> np.ndarray:
    ImageOps.exif_transpose(photo, in_place=True)
    if photo.mode.startswith("I"):  # deep grey, which Pillow would clip rather than scale
        grey = cv2.convertScaleAbs(np.asarray(photo, np.float32), alpha=_SIXTEEN_TO_EIGHT_BITS)
        return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    if not photo.has_transparency_data:
        return cv2.cvtColor(np.asarray(photo if photo.mode == "RGB" else photo.convert("RGB")), cv2.COLOR_RGB2BGR)
    pixels = np.asarray(photo.convert("RGBA"))
    keeps_alpha = alpha and pixels[..., 3].min() < _OPAQUE
    return cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA if keeps_alpha else cv2.COLOR_RGBA2BGR)
