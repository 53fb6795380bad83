"""The routes that get pictures to teach from: by freezing a source, by upload, or by following an object."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Annotated

import numpy as np
from aiohttp import web
from pydantic import BaseModel, Field, TypeAdapter

from keepsight.engine import KeepsightError
from keepsight.engine.boxes import Box, scaled
from keepsight.engine.pictures.photos import decode_photo
from keepsight.engine.pictures.pixels import encode_jpeg, shrunk
from keepsight.engine.teaching.locate import locate_object
from keepsight.stream.records import Record

from ..pipeline import Pipeline
from .editor import ModelEditor
from .edits import OfObject
from .following import Follower, Sighting
from .pictures import LONGEST_SIDE, HeldPictures, Shares, thumbnail, to_pixels, to_shares

LARGEST_UPLOAD = 50_000_000
"""Bytes in one photo."""

_LONGEST_FOLLOWING = 30  # seconds
_FOLLOWING_SIDE = 1280  # pixels


class _Freeze(BaseModel):
    source: str
    frame: int | None = None
    exact: bool = False
    """A box that is already drawn holds only on its own frame; otherwise the newest will do."""


class _Follow(OfObject):
    source: str
    seconds: Annotated[float, Field(gt=0, le=_LONGEST_FOLLOWING)]


class PictureRoutes:
    """`followed` tells the pages, by source, where the object being followed is."""

    def __init__(
        self, pipeline: Pipeline, editor: ModelEditor, pictures: HeldPictures, followed: dict[str, Box | None]
    ) -> None:
        self._pipeline = pipeline
        self._editor = editor
        self._pictures = pictures
        self._followed = followed
        self._uploading = asyncio.Lock()  # a decoded photo is large, so one at a time

    def install(self, app: web.Application) -> None:
        app.router.add_post("/api/pictures/freeze", self._freeze)
        app.router.add_post("/api/pictures/upload", self._upload)
        app.router.add_get("/api/pictures/{key}", self._show)
        app.router.add_post("/api/follow", self._follow)

    async def _freeze(self, request: web.Request) -> web.Response:
        wanted = _Freeze.model_validate_json(await request.read())
        for frame in [wanted.frame] if wanted.exact else [wanted.frame, None]:
            if picture := await asyncio.to_thread(self._pipeline.control.picture, wanted.source, frame):
                return web.json_response({"key": self._pictures.hold(shrunk(picture.image, LONGEST_SIDE))})
        raise KeepsightError("That picture is not kept; wait for the next one, or pause the file, and try again")

    async def _upload(self, request: web.Request) -> web.Response:
        name = request.query.get("name", "The photo")
        too_large = f"{name} is larger than {LARGEST_UPLOAD // 1_000_000} MB; scale it down"
        if (request.content_length or 0) > LARGEST_UPLOAD:
            raise web.HTTPRequestEntityTooLarge(LARGEST_UPLOAD, text=too_large)
        content = await request.clone(client_max_size=LARGEST_UPLOAD).read()
        async with self._uploading:
            image, box = await asyncio.to_thread(_read_upload, content, name)
        return web.json_response({"key": self._pictures.hold(image), "box": box})

    async def _show(self, request: web.Request) -> web.Response:
        image = self._pictures[request.match_info["key"]]
        if "box" in request.query:
            shares = TypeAdapter(Shares).validate_python(request.query["box"].split(","))
            image = thumbnail(image, to_pixels(shares, image))
        return web.Response(body=await asyncio.to_thread(encode_jpeg, image), content_type="image/jpeg")

    async def _follow(self, request: web.Request) -> web.Response:
        wanted = _Follow.model_validate_json(await request.read())
        current = await asyncio.to_thread(self._editor.current)
        wanted.label = wanted.label_in(current)
        if wanted.source in self._followed:
            raise KeepsightError(f"An object is being followed in {wanted.source} already; wait a few seconds")
        known = [crop for crop in current._material.views if crop.label == wanted.label]
        follower = Follower([Sighting(crop.picture, crop.box) for crop in known])
        self._followed[wanted.source] = None
        frames = 0
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(wanted.seconds):
                    async with aclosing(self._details(wanted.source)) as details:
                        async for detail in details:
                            frames += 1
                            box = await asyncio.to_thread(self._step, follower, detail, wanted.label)
                            self._followed[wanted.source] = box
                            if follower.lost or request.transport is None:  # or the user has cancelled
                                break
        finally:
            del self._followed[wanted.source]
        if not frames:
            raise KeepsightError(f"No frames came from {wanted.source}; it must be playing or live")
        if not follower.has_seen_it:
            raise KeepsightError(f"{wanted.label} was not found; first hold it as it was taught, then turn it")
        views = [(self._pictures.hold(kept.image), to_shares(kept.box, kept.image)) for kept in follower.kept]
        return web.json_response({"views": [{"picture": key, "box": box} for key, box in views], "lost": follower.lost})

    async def _details(self, source: str) -> AsyncGenerator[Record]:
        """Yield a source's newest detections, whenever the caller is ready for more."""
        last = None
        with self._pipeline.watching(), self._pipeline.listening() as news:
            while await news.wait():
                news.clear()
                detail = self._pipeline.details.get(source)
                if detail is not None and detail is not last:
                    last = detail
                    yield detail

    def _step(self, follower: Follower, detail: Record, label: str) -> Box | None:
        picture = self._pipeline.control.picture(detail["source"], detail["frame"], _FOLLOWING_SIDE)
        if picture is None:
            return None
        scale = picture.image.shape[1] / picture.width
        seen = [found for found in detail["detections"] if found["label"] == label and found["seen"]]
        seen.sort(key=lambda found: -found["score"])
        follower.advance(picture.image, {found["track"]: scaled(found["box"], scale, scale) for found in seen})
        return follower.box and to_shares(follower.box, picture.image)


def _read_upload(content: bytes, name: str) -> tuple[np.ndarray, Box | None]:
    """Return a photo and a first guess at the object's box."""
    image = shrunk(decode_photo(content, name, alpha=True), LONGEST_SIDE)
    try:
        return image, to_shares(locate_object(image)[0], image)
    except KeepsightError:
        return image, None
