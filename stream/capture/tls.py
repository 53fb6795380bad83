"""Encrypted connections to cameras. A certificate is either trusted by the system or remembered from its first use."""

import hashlib
import os
import selectors
import socket
import socketserver
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

import av
import platformdirs

from keepsight.engine import KeepsightError
from keepsight.engine.files.writing import write_atomically

from .login import CameraError, split_login

_SCHEMES = {"https": ("http", 443), "rtsps": ("rtsp", 322), "rtmps": ("rtmp", 443), "tls": ("tcp", 443)}
"""What each encrypted scheme carries, and its usual port."""

_CHUNK_BYTES = 1 << 16  # more than a TLS record holds, so that none is left half read
_POLL_SECONDS = 0.2


def connect(host: str, port: int, timeout: float) -> ssl.SSLSocket:
    """Return a connection whose certificate has been accepted, and on which nothing has been sent."""

    def shake_hands(context: ssl.SSLContext) -> ssl.SSLSocket:
        return context.wrap_socket(socket.create_connection((host, port), timeout), server_hostname=host)

    state = os.environ.get("STATE_DIRECTORY") or platformdirs.user_state_dir("keepsight")  # the first is systemd's
    file = Path(state, "certificates", quote(f"{host}_{port}", safe=""))
    known = file.read_bytes() if os.path.exists(file) else None
    lenient = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    lenient.check_hostname, lenient.verify_mode = False, ssl.CERT_NONE
    lenient.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED  # cameras outlive their firmware
    lenient.set_ciphers("DEFAULT:@SECLEVEL=0")
    connection = shake_hands(lenient)
    if (shown := _fingerprint(connection)) == known:
        return connection
    connection.close()
    with suppress(ssl.SSLError):
        trusted = shake_hands(ssl.create_default_context())
        _remember(file, _fingerprint(trusted))  # so that an unknown one cannot take its place
        return trusted
    if known is not None:
        raise CameraError(f"its certificate has changed, so no login was sent; if you expected that, delete {file}")
    if not _remember(file, shown):
        raise CameraError(f"its certificate cannot be kept in {file.parent}; name a writable folder in STATE_DIRECTORY")
    return connect(host, port, timeout)


def _fingerprint(connection: ssl.SSLSocket) -> bytes:
    return hashlib.sha256(connection.getpeercert(binary_form=True) or b"").hexdigest().encode()


def _remember(file: Path, fingerprint: bytes) -> bool:
    with suppress(OSError, KeepsightError):
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, fingerprint)
        return True
    return False


@contextmanager
def relayed(url: str, timeout: float) -> Iterator[str]:
    """Yield the URL for FFmpeg to open: for an encrypted one, a port on loopback that leads through `connect`.

    FFmpeg cannot pin a certificate, and applies none of its TLS options to the segments of a playlist.
    """
    scheme = url.partition("://")[0].lower()
    if scheme not in _SCHEMES:
        yield url
        return
    plain, usual_port = _SCHEMES[scheme]
    bare, login = split_login(url)
    try:
        parts = urlsplit(bare)
        address = (parts.hostname or "").encode("idna").decode(), parts.port or usual_port
    except ValueError:
        raise CameraError("its host or port is not valid; check the address") from None
    failures: list[Exception] = []

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            try:
                with connect(*address, timeout) as camera, suppress(OSError):
                    _pass_on(self.request, camera, f"\nHost: {local}\r".encode(), f"\nHost: {parts.netloc}\r".encode())
            except (CameraError, OSError) as error:
                failures.append(error)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        local = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[_POLL_SECONDS], daemon=True).start()
        try:
            yield parts._replace(scheme=plain, netloc=f"{':'.join(login)}@{local}" if login else local).geturl()
        except av.FFmpegError as error:
            raise (failures[-1] if failures else error) from None
        finally:
            server.shutdown()


def _pass_on(client: socket.socket, camera: ssl.SSLSocket, local_host: bytes, true_host: bytes) -> None:
    """Copy both ways until either end closes. Requests get their true `Host`, since a server may have several."""
    camera.setblocking(False)  # what arrives may be TLS's own business, with nothing to read
    with selectors.DefaultSelector() as selector:
        for end, other in (client, camera), (camera, client):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            selector.register(end, selectors.EVENT_READ, other)
        while True:
            for key, _ in selector.select():
                with suppress(ssl.SSLWantReadError):
                    if key.fileobj is client:
                        data = client.recv(_CHUNK_BYTES).replace(local_host, true_host)
                    else:
                        data = camera.recv(_CHUNK_BYTES)
                    if not data:
                        return
                    key.data.sendall(data)
