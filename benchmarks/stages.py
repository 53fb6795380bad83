"""Draws what each stage of the search makes of a frame of the demo scene: the figure in docs/method.md.

python benchmarks/stages.py docs/stages.jpg [--model DEMO.keepsight]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from keepsight.engine import Detection, Detector, Model, teach
from keepsight.engine.search.hypotheses import warps_of
from keepsight.engine.search.layout import BINS
from keepsight.engine.search.places import best_places
from keepsight.engine.search.scoring import boxes_of
from keepsight.stream import draw
from keepsight.tools.demo import scene

MOMENT = 4.0  # seconds into the scene
PANEL = 480  # pixels across
CAPTION = 34  # pixels high
JPEG = cv2.IMWRITE_JPEG_QUALITY, 75
WHITE, YELLOW = (255, 255, 255), (60, 220, 255)


def pyramid_of(frame: np.ndarray) -> np.ndarray:
    picture = frame.copy()
    for level in range(1, 6):
        small = cv2.resize(frame, None, fx=2 ** (-level / 2), fy=2 ** (-level / 2), interpolation=cv2.INTER_AREA)
        picture[: len(small), : small.shape[1]] = small
        cv2.rectangle(picture, (0, 0), small.shape[1::-1], WHITE, 2)
    return picture


def edges_of(cells: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Draw the edge histogram of each cell's first block as a star, with a stroke along each direction."""
    picture, step = np.zeros_like(frame), frame.shape[1] / cells.shape[1]
    for row, column in np.ndindex(cells.shape[:2]):
        centre, histogram = step * np.array([column + 0.5, row + 0.5]), cells[row, column, :BINS]
        for direction in np.argsort(histogram):
            angle = 2 * np.pi * direction / BINS
            reach = step / 2 * np.array([-np.sin(angle), np.cos(angle)])
            ends = np.rint([centre - reach, centre + reach]).astype(int).tolist()
            cv2.line(picture, *ends, [min(int(histogram[direction]) ** 2 // 20, 255)] * 3, 1, cv2.LINE_AA)
    return picture


def outlined(frame: np.ndarray, boxes: Sequence[Sequence[float]], thickness: int) -> np.ndarray:
    picture = frame.copy()
    for box in boxes:
        cv2.rectangle(picture, [round(value) for value in box], YELLOW, thickness)
    return picture


def panel(caption: str, picture: np.ndarray) -> np.ndarray:
    small = cv2.resize(picture, (PANEL, PANEL * len(picture) // picture.shape[1]), interpolation=cv2.INTER_AREA)
    framed = cv2.copyMakeBorder(small, CAPTION, 4, 4, 4, cv2.BORDER_CONSTANT, value=WHITE)
    return cv2.putText(framed, caption, (4, CAPTION - 10), cv2.FONT_HERSHEY_SIMPLEX, 0.65, (0, 0, 0), 1, cv2.LINE_AA)


def stages(model: Model, frame: np.ndarray) -> list[np.ndarray]:
    detector = Detector(model, min_score=0)
    aligned: list[Detection] = detector._hypotheses(frame)
    search, linked = detector._search, model._compiled.linked
    pyramid, poses = search._pyramid, linked.poses
    scanned = search._scan(linked.colour)
    places = best_places(pyramid.cells, poses, search._effort, *scanned)[0]
    proposed, kept = (
        boxes_of(linked.views.outlines[poses.views[rows[:, 0]]], warps_of(pyramid.cells, poses, rows), pyramid.shape)
        for rows in (scanned[0], places)
    )
    found = Detector(model).detect(frame)
    return [
        panel("1. Pyramid", pyramid_of(frame)),
        panel("2. Histograms (the edges of one level)", edges_of(pyramid.maps()[2], frame)),
        panel(f"3. Search: {len(proposed):,} hypotheses", outlined(frame // 2, proposed, 1)),
        panel(f"4. Poses: {len(kept)} places", outlined(frame // 2, kept, 2)),
        panel(f"5. Alignment: {len(aligned)} are left", outlined(frame // 2, [one.box for one in aligned], 2)),
        panel(f"6. Classification: {len(found)} detections", draw(frame, found)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("--model", type=Path, help="the demo's model, to spare teaching it")
    arguments = parser.parse_args()
    model = Model.load(arguments.model) if arguments.model else teach(scene.teaching_views())
    panels = stages(model, scene.image_at(MOMENT))
    figure = np.vstack([np.hstack(panels[:3]), np.hstack(panels[3:])])
    arguments.output.write_bytes(cv2.imencode(arguments.output.suffix, figure, JPEG)[1].tobytes())


if __name__ == "__main__":
    main()
