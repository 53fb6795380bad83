"""Measures the time from teaching a view in the viewer to the first box on the viewer's stream.

    PYTHONPATH=tests python benchmarks/teaching_latency.py [MODEL [PHOTO X,Y,W,H]]

PHOTO is shown as a live source at 25 fps, and the box is around an object that MODEL does not know. Without them, the
object is the demo's robot, and without MODEL the model holds the demo's other three objects. MODEL itself is not
changed. Nothing else should be running.

The script makes the requests that the Teach page makes. The time starts with the release of the Teach button, and ends
when the page's WebSocket delivers a picture with the new box. Each round is undone before the next.
"""

import argparse
import asyncio
import json
import shutil
import tempfile
import time
from pathlib import Path

import aiohttp
import cv2
import numpy as np

from keepsight.engine import teach
from keepsight.tools.demo import scene
from support import filming
from support.viewer import ViewedRun

ROUNDS = 5
DRAWING_SECONDS = 4.0  # what a quick user takes to open the page, freeze, draw and name
LABEL, SOURCE = "new object", "camera"
PREVIEW_WIDTH = 640


async def box_shown(socket: aiohttp.ClientWebSocketResponse, wanted: bool) -> None:
    """Take pictures as a page does, until one has the box or, if it is not `wanted`, lacks it."""
    async for message in socket:
        if message.type == aiohttp.WSMsgType.BINARY:
            await socket.send_json({"shown": SOURCE})
            detail = json.loads(message.data[4 : 4 + int.from_bytes(message.data[:4])])
            if any(found["label"] == LABEL for found in detail["detections"]) == wanted:
                return


async def measure(run: ViewedRun, shares: np.ndarray) -> list[float]:
    async def post(path: str, body: dict) -> dict:
        async with session.post(f"/api/{path}", json=body) as response:
            return await response.json()

    async def timed(began: float, step: asyncio.Future) -> float:
        await asyncio.wait_for(step, 300)
        return time.perf_counter() - began

    totals = []
    async with (
        aiohttp.ClientSession(run.address, raise_for_status=True) as session,
        session.ws_connect("/api/live") as socket,
    ):
        await socket.send_json({"watch": {SOURCE: PREVIEW_WIDTH}})
        await session.get("/api/model")
        for number in range(ROUNDS):
            await box_shown(socket, False)
            picture = await post("pictures/freeze", {"source": SOURCE})
            await asyncio.sleep(DRAWING_SECONDS)
            box = shares + np.array([number / PREVIEW_WIDTH, 0, 0, 0])  # another view each time, which no cache holds
            views, dropped = [{"picture": picture["key"], "box": box.tolist()}], run.source()["dropped"]
            began = time.perf_counter()
            taught, shown = await asyncio.gather(
                timed(began, post("model/teach", {"label": LABEL, "views": views})),
                timed(began, box_shown(socket, True)),
            )
            await asyncio.sleep(DRAWING_SECONDS)
            dropped = run.source()["dropped"] - dropped
            print(f"learned and saved after {taught:.2f} s, first box after {shown:.2f} s, {dropped} frames dropped")
            totals.append(shown)
            await post("model/undo", {})
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "model", "photo", "box":
        parser.add_argument(name, nargs="?")
    given = parser.parse_args()
    if given.photo and not given.box:
        parser.error("give PHOTO and the box together")
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), Path(name, "model.keepsight")
        if given.model:
            shutil.copy(given.model, model)
        else:
            teach(view for view in scene.teaching_views() if view.label != "robot").save(model)
        if given.photo:
            image, box = cv2.imread(given.photo), [float(number) for number in given.box.split(",")]
        else:
            image, truths = scene.compose([scene.Pose("robot", 200, 240), scene.Pose("clock", 450, 260)])
            box = next(truth.box for truth in truths if truth.label == "robot")
        filming.write_video(folder / "still.mp4", [image] * 50)
        with ViewedRun(folder, model, f"{SOURCE}={folder / 'still.mp4'}", "--realtime", "--loop") as run:
            run.wait_for(run.frames)
            totals = asyncio.run(measure(run, np.divide(box, 2 * image.shape[1::-1])))
    print(f"first box: {totals[0]:.2f} s the first time, median {np.median(totals):.2f} s, worst {max(totals):.2f} s")


if __name__ == "__main__":
    main()
