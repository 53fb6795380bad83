"""What stands between a request and the routes: who may ask, and how a refusal is worded."""

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from keepsight.engine import KeepsightError
from keepsight.stream.client.control import Unreachable
from keepsight.stream.records import first_mistake

from .access import TOKEN_VARIABLE, Access

_SIGN_IN = "/api/sign-in"
_COOKIE_SECONDS = 90 * 24 * 3600
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _SignIn(BaseModel):
    token: str


class Guard:
    """Checks Host, Origin and the token on every request, the WebSocket's included."""

    def __init__(self, access: Access, page: str) -> None:
        self._access = access
        self._page = page
        self._cookie_name = f"keepsight-{access.port}"  # a browser shares a host's cookies between its ports

    def install(self, app: web.Application) -> None:
        app.middlewares.extend([self._check, _explain_errors])
        app.on_response_prepare.append(_add_headers)
        app.router.add_post(_SIGN_IN, self._sign_in)

    @web.middleware
    async def _check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self._access.accepts_host(request.host):
            return _refusal(403, f"Unknown host name; open the viewer by its address, or set {TOKEN_VARIABLE}")
        if _is_foreign(request):
            return _refusal(403, "Other sites may not use the viewer")
        if self._access.watch_only and request.method not in ("GET", "HEAD"):
            return _refusal(403, f"This viewer has no token, so it only shows; set {TOKEN_VARIABLE} to make changes")
        if self._is_allowed(request):
            return await handler(request)
        if request.path == "/":  # the page holds no data, and asks for the token itself
            response = web.Response(status=401, text=self._page, content_type="text/html")
        else:
            response = _refusal(401, "This viewer needs its token; send it as 'Authorization: Bearer TOKEN'")
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    def _is_allowed(self, request: web.Request) -> bool:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        return (
            self._access.token is None
            or request.path == _SIGN_IN
            or isinstance(request.match_info.route.resource, web.StaticResource)
            or (scheme.lower() == "bearer" and self._access.accepts_token(token))
            or self._access.accepts_cookie(request.cookies.get(self._cookie_name, ""))
        )

    async def _sign_in(self, request: web.Request) -> web.Response:
        if not self._access.accepts_token(_SignIn.model_validate_json(await request.read()).token):
            return _refusal(401, "That is not this viewer's token")
        response = web.json_response({})
        response.set_cookie(
            self._cookie_name, self._access.cookie, max_age=_COOKIE_SECONDS, httponly=True, samesite="Strict"
        )
        return response


def _is_foreign(request: web.Request) -> bool:
    """Whether another site's page made the request. A link from there to the front page is harmless."""
    origin = request.headers.get("Origin")
    if origin is not None:
        return origin.lower() not in (f"{scheme}://{request.host.lower()}" for scheme in ("http", "https"))
    return request.path != "/" and request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")


@web.middleware
async def _explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Unreachable as error:
        return _refusal(503, str(error))
    except KeepsightError as error:
        return _refusal(400, str(error))
    except ValidationError as error:
        return _refusal(400, first_mistake(error))
    except web.HTTPClientError as error:
        return _refusal(error.status, error.text or error.reason)


async def _add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


def _refusal(status: int, reason: str) -> web.Response:
    return web.json_response({"error": reason}, status=status)
