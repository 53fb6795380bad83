"""Text as pixels, in whatever script a label is written."""

import logging
import shutil
import subprocess
import unicodedata
from contextlib import suppress
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_log = logging.getLogger(__name__)

_Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
_FONTS_WITHOUT_FONTCONFIG = ("Arial Unicode.ttf", "segoeui.ttf", "msyh.ttc", "malgun.ttf", "Nirmala.ttc")
_NO_SUCH_CHARACTER = "\uffff"  # every font draws its sign for a missing glyph
_PROBE_SIZE = 16


@lru_cache(maxsize=1024)
def lettering(text: str, size: int) -> np.ndarray:
    """Return one line of text, `size` pixels high or a little more, as ink from 0 to 255."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    font = _font(_font_file("".join(sorted(letter for letter in set(text) if not letter.isascii()))), size)
    left, top, right, bottom = map(int, font.getbbox(text))
    _, line_top, _, line_bottom = map(int, font.getbbox("Hg"))
    top, bottom = min(top, line_top), max(bottom, line_bottom)
    ink = Image.new("L", (max(right - left, 1), bottom - top))
    ImageDraw.Draw(ink).text((-left, -top), text, fill=255, font=font)
    return np.asarray(ink)


@lru_cache(maxsize=64)
def _font(file: str | None, size: int) -> _Font:
    return ImageFont.truetype(file, size) if file else ImageFont.load_default(size)


@lru_cache(maxsize=256)
def _font_file(letters: str) -> str | None:
    """Return an installed font that has these letters, or None for Pillow's own, which has little but ASCII."""
    if not letters:
        return None
    candidates = list(_FONTS_WITHOUT_FONTCONFIG)
    if shutil.which("fc-match"):
        pattern = "sans:charset=" + " ".join(f"{ord(letter):x}" for letter in f"a{letters}")
        match = subprocess.run(["fc-match", "--format=%{file}", pattern], capture_output=True, text=True, check=False)
        candidates.insert(0, match.stdout)
    for file in candidates:
        with suppress(OSError):
            if _has_letters(_font(file, _PROBE_SIZE), letters):
                return file
    _log.warning("no installed font has all of %r; install one (apt install fonts-noto-core fonts-noto-cjk)", letters)
    return None


def _has_letters(font: _Font, letters: str) -> bool:
    missing = bytes(font.getmask(_NO_SUCH_CHARACTER))
    return all(bytes(font.getmask(letter)) != missing for letter in letters if letter.isalpha())
