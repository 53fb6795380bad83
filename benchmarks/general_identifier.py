"""Trains the general identifier, which the package holds, on look-alikes that are drawn at random.

python benchmarks/general_identifier.py engine/identify/pairwise/general.identifier
"""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from keepsight.engine.identify.maps import SIDE
from keepsight.engine.identify.pairwise.training import train_identifier
from keepsight.engine.teaching.imagery.clutter import synthesise

OBJECTS = 1500
SCENES = 60  # from which objects, marks and backgrounds are cut
CAUTION = 1.0  # log odds taken off every score: real things of one kind are more alike than these


class Artist:
    """Draws objects, look-alikes of them, and crops of either as a camera would give them."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._scenes = [synthesise(self._random, vivid=number % 2 == 1) for number in range(SCENES)]

    def pattern(self) -> np.ndarray:
        scene, side = self._scenes[self._random.integers(SCENES)], self._random.integers(50, 200)
        top, left = self._random.integers(0, np.subtract(scene.shape[:2], side))
        return cv2.resize(scene[top : top + side, left : left + side], (SIDE, SIDE), interpolation=cv2.INTER_AREA)

    def outline(self) -> np.ndarray:
        """Return a mask, from a diamond with round sides to nearly a square."""
        reach = np.abs(np.linspace(-1, 1, SIDE)) ** self._random.uniform(1.7, 6)
        return (reach[:, None] + reach <= 1).astype(np.uint8)

    def look_alike(self, pattern: np.ndarray) -> np.ndarray:
        """Return the pattern with a few other marks, and sometimes in other colours."""
        random, marks = self._random, np.zeros((SIDE, SIDE), np.uint8)
        for _ in range(random.integers(2, 6)):
            sides = 2 * random.uniform(6, 16) * np.exp(random.normal(0, 0.7) * np.array([1, -1]))
            cv2.ellipse(marks, (random.uniform(0, SIDE, 2), sides, random.uniform(0, 180)), (1,), cv2.FILLED)
        channels = random.permutation(3) if random.random() < 0.25 else np.arange(3)
        return np.where(marks[..., None], self.pattern(), pattern[..., channels])

    def crop(self, pattern: np.ndarray, outline: np.ndarray) -> np.ndarray:
        """Show the object before some background, a little askew and bent, in some light and focus."""
        random, places = self._random, np.dstack(np.meshgrid(*[np.arange(SIDE) - SIDE / 2] * 2))
        moved = places @ (np.eye(2) + random.normal(0, 0.07, (2, 2))) + random.normal(SIDE / 2, 2.5, 2)
        sources = (moved + 1.5 * np.dstack([self._waves(), self._waves()])).astype(np.float32)
        front = cv2.remap(pattern, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        shown = cv2.copyTo(front, cv2.remap(outline, sources, None, cv2.INTER_NEAREST), self.pattern())
        light = np.exp(random.normal(0, 0.2) + random.normal(0, 0.04, 3) + 0.2 * self._waves()[..., None])
        lit = cv2.GaussianBlur(shown, (5, 5), random.uniform(0.1, 1.3)) * light
        return np.clip(lit + random.normal(0, 2, (SIDE, SIDE, 1)), 0, 255).astype(np.uint8)

    def _waves(self) -> np.ndarray:
        return cv2.resize(self._random.normal(0, 1, (4, 4)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    output, artist, crops = parser.parse_args().output, Artist(), []
    for _ in range(OBJECTS):
        pattern, outline = artist.pattern(), artist.outline()
        crops += [artist.crop(shown, outline) for shown in (pattern, pattern, pattern, artist.look_alike(pattern))]
    pairs = np.arange(len(crops)).reshape(-1, 2)
    identifier = train_identifier(crops, pairs, np.arange(len(pairs)) % 2 == 0, one_kind=False)
    replace(identifier, calibration=identifier.calibration - (0, CAUTION)).save(output)


if __name__ == "__main__":
    main()
