"""Photo files: writing them, and reading them with the engine's decoder."""

from pathlib import Path

import cv2
import numpy as np

from keepsight.engine import KeepsightError
from keepsight.engine.pictures.photos import PhotoSize, decode_photo, photo_size, read_photo

__all__ = ["PhotoSize", "decode_photo", "encode_jpeg", "photo_size", "read_photo", "write_photo"]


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
