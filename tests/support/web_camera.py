"""A camera on loopback that answers over HTTP as a test tells it to."""

import base64
import hashlib
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USER, PASSWORD = "viewer", "se@sam%e ü"
_HASHES = {"MD5": hashlib.md5, "SHA-256": hashlib.sha256}


@contextmanager
def web_camera(answer, logins=(), tls=None, heard=None):
    """Yield its URL. `answer(count)` gives a status, headers and chunks. `logins` are Basic, or a digest's names.

    `tls()` gives the context for each connection. The list `heard` gains the headers of each request.
    """
    count = iter(range(10**6))

    class Handler(BaseHTTPRequestHandler):
        def setup(self):
            if tls:
                self.request = tls().wrap_socket(self.request, server_side=True, do_handshake_on_connect=False)
            super().setup()

        def handle(self):
            with suppress(OSError), self.request:
                super().handle()

        def do_GET(self):
            if heard is not None:
                heard.append(self.headers)
            if logins and not any(
                _accepts(login, self.headers.get("Authorization", ""), self.path) for login in logins
            ):
                status, headers, chunks = 401, [("WWW-Authenticate", challenge(login)) for login in logins], []
            else:
                status, headers, chunks = answer(next(count))
            self.send_response(status)
            for header in headers.items() if isinstance(headers, dict) else headers:
                self.send_header(*header)
            with suppress(OSError):
                self.end_headers()
                for chunk in chunks:
                    self.wfile.write(chunk)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/picture?channel=1"
        server.shutdown()


def challenge(login):
    if login == "Basic":
        return 'Basic realm="other"'
    return f'Digest realm="cam", qop="auth", nonce="for-{login}", algorithm={login}'


def _accepts(login, authorization, path):
    if login == "Basic":
        return authorization == "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
    if login not in _HASHES:
        return False

    def digest(*parts):
        return _HASHES[login](":".join(parts).encode()).hexdigest()

    told = {key: quoted or bare for key, quoted, bare in re.findall(r'(\w+)=(?:"([^"]*)"|([^, ]*))', authorization)}
    nonces = f"for-{login}", told.get("nc", ""), told.get("cnonce", "")
    return told.get("response") == digest(digest(USER, "cam", PASSWORD), *nonces, "auth", digest("GET", path))
