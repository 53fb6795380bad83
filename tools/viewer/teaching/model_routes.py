"""The routes that list and change the model, and those that answer what learning was unsure of."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal, TypeVar

from aiohttp import web
from pydantic import BaseModel

from keepsight.engine import KeepsightError, Model
from keepsight.engine.files.writing import revision_of
from keepsight.engine.learning.questions import Questions
from keepsight.engine.pictures.pixels import encode_jpeg
from keepsight.stream.records import Record

from . import edits
from .editor import Change, ModelEditor, Plan, Saved
from .pictures import HeldPictures, thumbnail

_Result = TypeVar("_Result")
_THREADS = ThreadPoolExecutor(8)
_LASTING = {"Cache-Control": "private, max-age=3600"}  # for an address that names its content


class _Undo(BaseModel):
    change: str


class _Answer(BaseModel):
    question: str
    answer: Literal["yes", "no", "skip"]


class ModelRoutes:
    def __init__(self, path: Path, publish: Callable[[Model], None]) -> None:
        self.editor = ModelEditor(path, publish)
        self.pictures = HeldPictures()
        self._path = path
        self._questions = Questions(path)
        self._in_order = asyncio.Lock()  # unlike a thread's lock, it serves those that wait in order

    def install(self, app: web.Application) -> None:
        app.router.add_get("/api/model", self._list)
        app.router.add_get("/api/model/example/{id}", self._show)
        app.router.add_post("/api/model/{verb:teach|reject}", self._teach)
        app.router.add_post("/api/model/rename", self._rename)
        app.router.add_post("/api/model/remove", self._remove)
        app.router.add_post("/api/model/remove-{kind:view|negative}", self._remove_example)
        app.router.add_post("/api/model/undo", self._undo)
        app.router.add_post("/api/model/answer", self._answer)
        app.router.add_get("/api/questions/{id}", self._show_question)

    def describe(self, objects: Mapping[str, str]) -> Record:
        undoable = self.editor.undoable
        return {
            "revision": revision_of(self._path),
            "undoable": undoable and undoable.message,
            "change": undoable and undoable.id,
            "progress": self.editor.progress,
            "questions": _waiting(self._questions, revision_of(self._questions.path), tuple(objects.items())),
        }

    async def _list(self, _request: web.Request) -> web.Response:
        listing = await _in_background(lambda: _listing(self.editor.current()))
        threading.Thread(target=self.editor.warm_up, daemon=True).start()  # the user may be about to teach
        return web.json_response(listing)

    async def _show(self, request: web.Request) -> web.Response:
        material = (await _in_background(self.editor.current))._material
        for example in material.views + material.negatives:
            if example.id == request.match_info["id"]:
                jpeg = encode_jpeg(thumbnail(example.picture, example.box))
                return web.Response(body=jpeg, content_type="image/jpeg", headers=_LASTING)
        raise web.HTTPNotFound(text="The model has no such view")

    async def _show_question(self, request: web.Request) -> web.Response:
        question = await asyncio.to_thread(self._questions.get, request.match_info["id"])
        return web.Response(body=question.jpeg, content_type="image/jpeg", headers=_LASTING)

    async def _teach(self, request: web.Request) -> web.Response:
        wanted = edits.Examples.model_validate_json(await request.read())
        return await self._change(wanted.plan(self.pictures, is_it=request.match_info["verb"] == "teach"))

    async def _rename(self, request: web.Request) -> web.Response:
        return await self._change(edits.Renaming.model_validate_json(await request.read()).plan)

    async def _remove(self, request: web.Request) -> web.Response:
        return await self._change(edits.Removal.model_validate_json(await request.read()).plan)

    async def _remove_example(self, request: web.Request) -> web.Response:
        wanted = edits.ExampleRemoval.model_validate_json(await request.read())
        return await self._change(partial(wanted.plan, kind=request.match_info["kind"]))

    async def _undo(self, request: web.Request) -> web.Response:
        wanted = _Undo.model_validate_json(await request.read())
        return await self._save(partial(self.editor.undo, wanted.change))

    async def _answer(self, request: web.Request) -> web.Response:
        wanted = _Answer.model_validate_json(await request.read())
        return await self._save(partial(self._settle, wanted))

    def _settle(self, wanted: _Answer) -> Saved:
        """The question waits on if the model cannot be changed."""
        question, is_it = self._questions.get(wanted.question), wanted.answer == "yes"

        def plan(current: Model) -> Change:
            description = edits.taught(current, current._objects.get(question.label, question.label), is_it)
            return Change(description, lambda model, progress: question.taught_to(model, is_it, progress))

        saved = Saved("Skipped") if wanted.answer == "skip" else self.editor.change(plan)
        self._questions.settle(wanted.question)
        return saved

    async def _change(self, plan: Plan) -> web.Response:
        return await self._save(partial(self.editor.change, plan))

    async def _save(self, work: Callable[[], Saved]) -> web.Response:
        async with self._in_order:
            saved = await _in_background(work)
        return web.json_response({"message": saved.message, "change": saved.id})


@lru_cache(maxsize=1)
def _waiting(questions: Questions, _revision: str, objects: tuple[tuple[str, str], ...]) -> Record:
    """Return the questions, most useful first, or why they cannot be read. Each revision of their file is read once."""
    labels = dict(objects)
    try:
        waiting = questions.waiting(labels)
    except KeepsightError as error:
        return {"waiting": [], "problem": str(error)}
    rows = [{"id": one.id, "label": labels[one.label], "box": one.box, "source": one.place.source} for one in waiting]
    return {"waiting": rows, "problem": None}


def _listing(model: Model) -> Record:
    """An example's `number` is the one by which a warning names it."""
    examples: defaultdict[str, list[Record]] = defaultdict(list)
    for number, view in enumerate(model._material.views, 1):
        examples[view.label].append({"id": view.id, "kind": "learned" if view.learned else "drawn", "number": number})
    for negative in model._material.negatives:
        examples[negative.label].append({"id": negative.id, "kind": "negative"})
    objects = [
        {
            "id": edits.page_id(model, report.label),
            "label": report.label,
            "strength": float(report.strength),
            "warnings": report.warnings,
            "views": report.views,
            "examples": examples[report.label],
        }
        for report in model.report()
    ]
    return {"objects": objects}


async def _in_background(work: Callable[[], _Result]) -> _Result:
    """Like `asyncio.to_thread`, but the viewer may end without waiting, for learning can take minutes."""
    return await asyncio.wrap_future(_THREADS.submit(work))
