"""Drawn pictures of an object at its place, and what may happen to them."""

import itertools

import cv2
import numpy as np

from keepsight.tools.demo import scene

THERE, (TRUTH,) = scene.compose([scene.Pose("robot", 300, 240)])
GONE = scene.compose([])[0]
FOUND = "van", 0.9, TRUTH.box
ABSENT = {"rules": {"missing": {"when": "absent", "object": "van", "seconds": 10}}}


def covered(image):
    return cv2.ellipse(image.copy(), (310, 300), (90, 190), 0, 0, 360, (60, 30, 20), -1)


def dimmed(image):
    return cv2.convertScaleAbs(image, alpha=0.3)


def infrared(image):
    grey = 200 * (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) / 255) ** 1.6
    noisy = np.clip(grey + np.random.default_rng(int(image.sum())).normal(0, 6, grey.shape), 0, 255).astype(np.uint8)
    return cv2.cvtColor(noisy, cv2.COLOR_GRAY2BGR)


def nudged(image):
    return cv2.warpAffine(image, np.array([[1.0, 0, 27], [0, 1, -14]]), (640, 480), borderMode=cv2.BORDER_REFLECT)


def story(scenario):
    """Return the events, with each run of updates as what it says of `hidden`."""
    events = scenario.events("new", "update", "end", "alert", "clear")
    words = [("hidden" if one["hidden"] else "seen") if one["type"] == "update" else one["type"] for one in events]
    return [word for word, _ in itertools.groupby(words)]
