"""Why a camera refuses a login."""

import re
import socket
from contextlib import suppress
from urllib.parse import urlsplit

import av

_ALGORITHM = re.compile(r'algorithm\s*=\s*"?([\w-]{1,20})', re.IGNORECASE)
FFMPEG_KNOWS_SHA = av.library_versions["libavformat"] >= (63, 16)  # FFmpeg 9.1, which PyAV 19.1 brings
_LOGIN = re.compile(r"(?<=://)([^:/?#]*?)(?::([^/?#]*))?@(?=[^@/?#]*(?:[/?#]|$))")  # up to the last @ before the path
_RTSP_PORT = 554
_LONGEST_ANSWER = 8192  # bytes

REFUSED = "it refuses the login (401 Unauthorized); check the user name and the password"


class CameraError(Exception):
    """The reason why a camera gives no frames. It never holds the URL."""


def split_login(url: str) -> tuple[str, tuple[str, str] | None]:
    """Return the URL without its user name and password, and those, still encoded. `urlsplit` refuses a `[` in them."""
    login = _LOGIN.match(url, url.index("://") + len("://"))
    return (url[: login.start()] + url[login.end() :], (login[1], login[2] or "")) if login else (url, None)


def digest_algorithms(challenges: str) -> list[str]:
    """Return the algorithms that a camera's `WWW-Authenticate` headers name."""
    return [name.upper() for name in _ALGORITHM.findall(challenges)]


def ffmpeg_refusal(challenges: str) -> CameraError:
    """Explain a login that failed through FFmpeg, whose older versions know digests with MD5 alone."""
    algorithms = digest_algorithms(challenges)
    others = [name for name in algorithms if not name.startswith("MD5")]
    if not others or FFMPEG_KNOWS_SHA:
        return CameraError(REFUSED)
    reason = f"it asks for a digest login with {others[0]}; install PyAV 19.1 or later, or set its digest to MD5"
    return CameraError(reason if others == algorithms else f"either the password is wrong, or {reason} alone")


def rtsp_refusal(url: str, timeout: float) -> CameraError:
    """Ask the camera once more, with no login, since FFmpeg does not tell what kind it wanted."""
    address, answer = split_login(url)[0], b""
    with suppress(OSError, ValueError):
        parts = urlsplit(address)
        with socket.create_connection((parts.hostname, parts.port or _RTSP_PORT), timeout) as connection:
            connection.sendall(f"DESCRIBE {address} RTSP/1.0\r\nCSeq: 1\r\nAccept: application/sdp\r\n\r\n".encode())
            while b"\r\n\r\n" not in answer and (more := connection.recv(_LONGEST_ANSWER - len(answer))):
                answer += more
    return ffmpeg_refusal(answer.decode("latin-1"))
