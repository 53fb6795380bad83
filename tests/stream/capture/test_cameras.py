"""Cameras as their firmware really has them."""

import io
import itertools
import socket
import threading
import time

import pytest
from PIL import ExifTags, Image

from keepsight.stream.capture.camera import Camera
from keepsight.stream.capture.login import FFMPEG_KNOWS_SHA
from keepsight.stream.capture.web_camera import split_jpegs
from support import rtsp
from support.pipeline import wait_until
from support.reading import Reading, settings_for, take
from support.recordings import numbered, record
from support.web_camera import PASSWORD, USER, challenge, web_camera


def encoded(image, kind="JPEG", **options):
    file = io.BytesIO()
    Image.fromarray(image[..., ::-1]).save(file, kind, **options)
    return file.getvalue()


IMAGES = list(numbered(30))
JPEGS = [encoded(image) for image in IMAGES]
MULTIPART = {"Content-Type": "multipart/x-mixed-replace; boundary=cut"}
LOGIN = {"username": USER, "password": PASSWORD}


def still(count):
    return 200, {"Content-Type": "image/jpeg", "Content-Length": len(JPEGS[count])}, [JPEGS[count]]


@pytest.mark.parametrize(
    "answer",
    [
        still,
        lambda count: (200, {}, [JPEGS[count]]),
        lambda count: (200, {"Content-Type": "text/html"}, [JPEGS[count][:-2]]),
        lambda count: (200, {"Content-Type": "image/png"}, [encoded(IMAGES[count], "PNG")]),
        lambda count: (200, MULTIPART, [b"--cut\r\n\r\n", JPEGS[count]]),
        lambda count: (503, {}, []) if count % 2 else still(count // 2),
        lambda count: (200, {}, [JPEGS[0][:-150]]) if count % 2 else still(count // 2),
    ],
    ids=["plain", "no headers", "wrong type", "png", "a stream of one", "busy at times", "damaged at times"],
)
def test_a_still_picture_is_polled_and_stays_online(answer, monkeypatch):
    monkeypatch.setattr("keepsight.stream.capture.web_camera._POLLS_PER_SECOND", 100)
    with web_camera(answer) as url:
        assert take(url, 4) == ["online", 0, 1, 2]


def test_polling_keeps_to_the_rate_even_where_that_is_slower_than_the_timeout():
    with web_camera(still) as url:
        began = time.monotonic()
        assert take(url, 3, max_fps=1, timeout=0.8) == ["online", 0, 1]
        assert time.monotonic() - began >= 1


def test_a_polled_camera_that_stops_answering_goes_offline():
    with web_camera(lambda count: (503, {}, []) if count else still(0)) as url:
        assert take(url, 3, timeout=0.5) == ["online", 0, "it answers 503 Service Unavailable"]


@pytest.mark.parametrize(
    ("headers", "part"),
    [
        (MULTIPART, b"--cut\r\nContent-Type: image/jpeg\r\n\r\n%s\r\n"),
        (MULTIPART, b"--other\nContent-Length: 17\n\n%s"),
        (MULTIPART, b"Content-Type: text/plain\r\n\r\n%s\r\n--cut\r\n"),
        (MULTIPART | {"Content-Length": 2**31}, b"\r\n\r\ncut\r\n%s\0\0\0"),
        ({"Content-Type": "image/jpeg"}, b"%s"),
        ({"Content-Type": "application/octet-stream"}, b"--cut\r\n\r\n%s\r\n"),
    ],
)
@pytest.mark.parametrize("end", [None, -2], ids=["whole", "no end markers"])
def test_motion_jpeg_is_read_however_it_is_wrapped(headers, part, end):
    with web_camera(lambda _: (200, headers, [part % jpeg[:end] for jpeg in JPEGS])) as url:
        assert take(url, 6) == ["online", 0, 1, 2, 3, 4]


@pytest.mark.parametrize("size", [1, 7, 5000])
def test_a_jpeg_is_given_as_soon_as_it_is_whole_and_its_thumbnail_is_no_frame(size):
    jpegs = [encoded(IMAGES[0], exif=b"Exif\0\0" + JPEGS[9]), encoded(IMAGES[1], progressive=True)]
    data = b"\r\n--cut\r\n".join(jpegs)
    chunks = itertools.chain((data[start : start + size] for start in range(0, len(data), size)), [None])
    assert list(itertools.islice(split_jpegs(chunks), 2)) == jpegs


@pytest.mark.parametrize(
    "logins", [["Basic"], ["MD5"], ["SHA-256"], ["SHA-256", "MD5", "Basic"], ["SHA-256", "SHA-512-256"]], ids=str
)
def test_logins(logins):
    with web_camera(still, logins) as url:
        assert take(url, 3, **LOGIN) == ["online", 0, 1]
        assert "check the user name and the password" in take(url, 1, username=USER, password="wrong")[0]


def test_a_password_in_the_url_may_hold_brackets_and_an_at(monkeypatch):
    monkeypatch.setattr("support.web_camera.PASSWORD", "a[b@c:d")
    with web_camera(still, ["SHA-256"]) as url:
        assert take(url.replace("://", f"://{USER}:a[b@c:d@"), 2) == ["online", 0]


def test_a_stream_may_be_chunked_and_change_its_size_and_orientation():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    parts = [JPEGS[0], encoded(IMAGES[1][:32], subsampling=0), encoded(IMAGES[2], exif=exif)]
    chunks = [b"%x\r\n%s\r\n" % (len(part), part) for part in [*parts, b""]]
    with (
        web_camera(lambda _: (200, MULTIPART | {"Transfer-Encoding": "chunked"}, chunks)) as url,
        Reading(Camera, settings_for({"url": url})) as reading,
    ):
        assert [shot.image.shape[:2] for shot in reading.take(4)[1:]] == [(64, 96), (32, 96), (96, 64)]


def test_other_video_over_http_is_left_to_ffmpeg(tmp_path):
    video = record(tmp_path / "door.ts", IMAGES).read_bytes()
    with web_camera(lambda _: (200, {}, [video]), ["MD5"]) as url:
        assert take(url, 3, **LOGIN) == ["online", 0, 1]
    with web_camera(lambda _: (200, {}, [video]), ["SHA-256"]) as url:
        assert ("online" if FFMPEG_KNOWS_SHA else "SHA-256") in take(url, 1, **LOGIN)[0]


def test_reasons_name_the_cause_and_not_the_address():
    with web_camera(still, ["SHA-512-256"]) as url:
        assert "SHA-512-256" in take(url, 1, **LOGIN)[0]
    with web_camera(lambda _: (200, {}, [b"<!DOCTYPE html><title>Camera</title>"])) as url:
        assert "web page" in take(url, 1)[0]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert take(f"http://127.0.0.1:{deaf.getsockname()[1]}/", 1) == ["Connection refused"]
    assert take("http://127.0.0.1:port/?key=secret", 1) == ["the request failed (InvalidURL)"]


@pytest.mark.parametrize(
    ("login", "reason"),
    [("SHA-256", "check the user" if FFMPEG_KNOWS_SHA else "digest login with SHA-256"), ("MD5", "check the user")],
)
def test_an_rtsp_login_that_fails_says_why(login, reason):
    def refuse(server):
        for _ in range(2):
            with server.accept()[0] as connection, connection.makefile() as lines:
                for line in lines:
                    if line.startswith("CSeq"):
                        answer = f"RTSP/1.0 401 Unauthorized\n{line}WWW-Authenticate: {challenge(login)}\n\n"
                        connection.sendall(answer.replace("\n", "\r\n").encode())

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=refuse, args=(server,), daemon=True).start()
        assert reason in take(f"rtsp://127.0.0.1:{server.getsockname()[1]}/door", 1, **LOGIN)[0]


@pytest.mark.skipif(not rtsp.AVAILABLE, reason="needs mediamtx and ffmpeg")
def test_rtsp_over_udp_alone_is_read_unless_the_transport_is_fixed(tmp_path):
    with rtsp.RtspCamera(tmp_path, transport="udp") as camera:
        camera.start(record(tmp_path / "door.mp4", IMAGES, options={"bf": "0"}))
        wait_until(lambda: take(camera.url, 1, transport="udp") == ["online"], 30)
        assert take(camera.url, 1) == ["online"]
        assert take(camera.url, 1, transport="tcp") == ["Protocol not supported"]
