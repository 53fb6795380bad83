"""The token. These servers listen on loopback, whatever address their guard is told of."""

import asyncio

import pytest
from aiohttp import WSServerHandshakeError, web
from aiohttp.test_utils import TestClient, TestServer

from keepsight.tools.viewer.access import Access
from keepsight.tools.viewer.guard import Guard


def visit(token, conversation):
    async def secret(_request):
        return web.Response(text="secret")

    async def serve():
        app = web.Application()
        Guard(Access("0.0.0.0", 8570, token), "the page").install(app)
        app.router.add_route("*", "/{path:.*}", secret)
        async with TestClient(TestServer(app)) as client:
            await conversation(client)

    asyncio.run(serve())


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Cookie": "keepsight-8570=wrong"}])
def test_without_the_token_there_is_only_the_sign_in_page(headers):
    async def conversation(client):
        for method, path in [("GET", "/"), ("GET", "/metrics"), ("GET", "/static/../x"), ("POST", "/api/model/undo")]:
            response = await client.request(method, path, headers=headers)
            assert response.status == 401
            assert "secret" not in await response.text()
        with pytest.raises(WSServerHandshakeError, match="401"):
            await client.ws_connect("/api/live", headers=headers)

    visit("sesame", conversation)


def test_the_token_admits_a_program_and_a_browser_but_no_foreign_page():
    async def conversation(client):
        assert (await client.get("/metrics", headers={"Authorization": "Bearer sesame"})).status == 200
        assert (await client.post("/api/sign-in", json={"token": "wrong"})).status == 401
        cookie = (await client.post("/api/sign-in", json={"token": "sesame"})).headers["Set-Cookie"]
        assert "HttpOnly" in cookie
        assert "sesame" not in cookie
        assert (await client.post("/api/model/undo")).status == 200
        assert (await client.post("/api/model/undo", headers={"Origin": "http://other.example"})).status == 403

    visit("sesame", conversation)


def test_beyond_loopback_without_a_token_nothing_can_be_changed():
    async def conversation(client):
        assert (await client.get("/api/tracks")).status == 200
        assert (await client.post("/api/model/undo")).status == 403

    visit(None, conversation)
