import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from keepsight.engine import KeepsightError
from keepsight.engine.pictures.photos import decode_photo, photo_size, read_photo, write_photo
from keepsight.stream.media.listing import is_video, list_files, source_names
from support.recordings import numbered

BGR = next(numbered(1))
GREY = cv2.cvtColor(BGR, cv2.COLOR_BGR2GRAY)
PHOTO = Image.fromarray(BGR[..., ::-1])


def difference(first, second):
    assert (first.shape, first.dtype) == (second.shape, second.dtype)
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *[(f"photo.{suffix}", "RGB") for suffix in ("jpg", "JPEG", "png", "webp", "BMP", "tiff", "avif")],
        *[("palette.png", "P"), ("palette.gif", "P"), ("print.jpg", "CMYK"), ("print.tif", "CMYK")],
        *[("opaque.png", "RGBA"), ("größe 100% a=b 杯.png", "RGB")],
    ],
)
def test_every_kind_of_photo_gives_the_same_pixels(tmp_path, name, mode):
    PHOTO.convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, quality=95)
    assert difference(read_photo(tmp_path / name, alpha=True), BGR) < 3


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("pixels", [GREY, GREY * np.uint16(257), BGR * np.uint16(257)], ids=["8", "16", "3x16"])
def test_grey_and_sixteen_bits(tmp_path, suffix, pixels):
    cv2.imwrite(tmp_path / f"deep.{suffix}", pixels)
    expected = BGR if pixels.ndim == 3 else np.dstack([GREY] * 3)
    assert difference(read_photo(tmp_path / f"deep.{suffix}"), expected) == 0


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_kept_on_request(tmp_path, mode):
    opacity = np.where(GREY > 50, np.uint8(255), np.uint8(0))
    photo = Image.fromarray(np.dstack([BGR[..., ::-1], opacity]))
    photo.convert(mode).save(tmp_path / "cut-out.png")
    assert np.array_equal(read_photo(tmp_path / "cut-out.png", alpha=True)[..., 3], opacity)
    assert read_photo(tmp_path / "cut-out.png").shape == BGR.shape


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        *[(1, BGR), (2, BGR[:, ::-1]), (3, BGR[::-1, ::-1]), (4, BGR[::-1]), (5, BGR.swapaxes(0, 1))],
        *[(6, np.rot90(BGR)), (7, BGR[::-1, ::-1].swapaxes(0, 1)), (8, np.rot90(BGR, -1))],
    ],
    ids=range(1, 9),
)
def test_exif_rotation_is_applied(tmp_path, suffix, orientation, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = tmp_path / f"phone.{suffix}"
    Image.fromarray(stored[..., ::-1]).save(path, exif=exif, quality=95)
    assert difference(read_photo(path), BGR) < 3
    assert photo_size(path)[:2] == (96, 64)


NOISE = Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str)
@pytest.mark.parametrize(
    "trailer",
    [b"", b"\xff", bytes(999), b"\0\xff\xff\xff\x02", b"\0\0\0 ftypisom\xff\xc1\0\2", b"SEFH\xff\xc4\0\x30" * 40],
)
def test_a_jpeg_needs_all_its_pixels_but_no_end_marker(options, trailer):
    file = io.BytesIO()
    NOISE.save(file, "JPEG", **options)
    whole = file.getvalue()
    assert np.array_equal(decode_photo(whole[:-2] + trailer, "photo"), decode_photo(whole, "photo"))
    for cut in (len(whole) - 60, len(whole) * 2 // 3, whole.rfind(b"\xff\xd1") % (len(whole) - 99)):
        with pytest.raises(KeepsightError, match="damaged"):
            decode_photo(whole[:cut], "photo")


@pytest.mark.parametrize(
    "odd",
    [(0x10F, 2, 50, 9999), (0x11A, 2, 4, 0x616263), (0x10F, 5, 1, 8), (0x8769, 4, 1, 9999), (0x10E, 99, 1, 0)],
    ids=["text beyond the end", "text for a number", "a number for text", "a lost table", "an unknown type"],
)
def test_one_odd_exif_tag_does_no_harm(tmp_path, odd):
    entries = b"".join(struct.pack("<HHII", *entry) for entry in sorted([odd, (0x112, 3, 1, 6)]))
    path = tmp_path / "phone.jpg"
    PHOTO.rotate(90, expand=True).save(path, exif=b"Exif\0\0II*\0\x08\0\0\0\2\0" + entries + bytes(4), quality=95)
    assert difference(read_photo(path), BGR) < 3
    assert photo_size(path)[:2] == (96, 64)


def test_48_megapixels(tmp_path, recwarn):
    Image.new("L", (8000, 6000), 90).save(tmp_path / "large.jpg")
    assert read_photo(tmp_path / "large.jpg").shape == (6000, 8000, 3)
    assert not recwarn.list


def png_that_claims(side):
    file = io.BytesIO()
    PHOTO.save(file, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + file.getvalue()[24:29]
    return file.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + file.getvalue()[33:]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is not a photo"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(99), "is a HEIC photo"),
        (cv2.imencode(".jpg", BGR)[1].tobytes()[:-120], "is damaged"),
        (png_that_claims(13_000), "megapixels"),
        (png_that_claims(900_000), "megapixels"),
    ],
    ids=["empty", "heic", "truncated", "large", "huge"],
)
def test_a_bad_photo_is_refused_by_name(content, cause):
    with pytest.raises(KeepsightError, match=f"IMG_1.jpg.*{cause}"):
        decode_photo(content, "IMG_1.jpg")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF"])
def test_a_corrupted_photo_is_read_or_refused(kind):
    file, random, refused = io.BytesIO(), np.random.default_rng(1), 0
    PHOTO.save(file, kind)
    for _ in range(40):
        content = np.frombuffer(file.getvalue(), np.uint8).copy()
        content[random.integers(min(len(content), 400), size=8)] = random.integers(256)
        try:
            assert decode_photo(content.tobytes(), "photo").ndim == 3
        except KeepsightError:
            refused += 1
    assert refused


def test_writing(tmp_path):
    write_photo(tmp_path / "杯 1.PNG", BGR)
    assert np.array_equal(read_photo(tmp_path / "杯 1.PNG"), BGR)
    for path, cause in [(tmp_path / "sheet.doc", ".jpg or .png"), (tmp_path / "no" / "sheet.png", "No such")]:
        with pytest.raises(KeepsightError, match=cause):
            write_photo(path, BGR)


def test_a_folder_is_listed_in_natural_order_without_litter(tmp_path):
    litter = [".DS_Store", "._1.jpg", "Thumbs.db", "__MACOSX/1.jpg", ".cache/1.jpg"]
    for name in ["10.jpg", "2.JPG", "1.png", "b/1.jpg", "clip.MKV", *litter]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert [path.name for path in list_files(tmp_path)] == ["1.png", "2.JPG", "10.jpg"]
    assert list_files(tmp_path, recursive=True)[3:] == [tmp_path / "b/1.jpg"]
    assert list_files(tmp_path, is_video) == [tmp_path / "clip.MKV"]


def test_files_of_one_name_stay_distinct():
    paths = ["/cams/door/may/1.mp4", "/cams/yard/may/1.mp4", "/cams/yard/june/1.mp4", "/cams/2.mp4", "/1.mp4"]
    names = ["door/may/1.mp4", "yard/may/1.mp4", "june/1.mp4", "2.mp4", "/1.mp4"]
    assert source_names([Path(path) for path in paths]) == names
