"""Training pairs for a user who has no pairs file: from stored tracks, or from a folder for each name."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from keepsight.engine import KeepsightError
from keepsight.engine.identify.maps import SIDE
from keepsight.engine.progress import Progress
from keepsight.stream.identity.examples import kept_crops, list_named_photos
from keepsight.stream.records import Record
from keepsight.stream.store.reading import read_events
from keepsight.stream.wire.requests import EventFilter

from .pairs import PairedCrops, read_crop

_log = logging.getLogger(__name__)

_MOST_TRACKS = 5000  # the newest
_PAIRS_PER_PHOTO = 5
_FEWEST_PAIRS, _MOST_PAIRS = 100, 1500  # of each class
_SHIFT = 0.025  # standard deviations of a disturbance: of the side,
_STRETCH = 0.04  # of each entry of the warp,
_BRIGHTNESS = 0.12  # of the log of the light,
_TINT = 0.02  # and of that of each colour
_MOST_BLUR = 1.0  # pixels


class Groups(NamedTuple):
    """The `photos` of each object, and the pairs of groups that are known to be `apart`: of different objects."""

    photos: list[list[Path]]
    apart: list[tuple[int, int]]


def groups_of_names(folder: Path) -> Groups:
    """Each subfolder is an object."""
    photos = defaultdict(list)
    for name, path in list_named_photos(folder):
        photos[name].append(path)
    if len(photos) == 1:
        raise KeepsightError(f"{folder} has only one name, so no different pairs; add a folder for another")
    return Groups(list(photos.values()), list(combinations(range(len(photos)), 2)))


def groups_of_tracks(data: Path, label: str | None) -> Groups:
    """Each track is an object. It may have come back as another track, but not while it was in the picture."""
    ends = islice(read_events(data, EventFilter(type="end", label=label, newest_first=True)), _MOST_TRACKS)
    tracks = [(end, photos) for end in ends if (photos := list(kept_crops(data, end["source"], end["track"])))]
    what = f"tracks of {label!r}" if label else "tracks"
    if not tracks:
        raise KeepsightError(f"{data} holds no ended {what} with crops; record some with `run --identify --data`")
    ended = [end for end, _ in tracks]
    apart = list(_simultaneous(ended))
    if not apart:
        raise KeepsightError(
            f"no two {what} in {data} were in one picture at once, so none are known to differ; "
            "record more, or train on a folder of crops for each name"
        )
    alike = [(first, second) for first, second in apart if ended[first]["label"] == ended[second]["label"]]
    if not alike:
        _log.warning("only objects of different labels were seen together, which teaches little about look-alikes")
    return Groups([photos for _, photos in tracks], alike or apart)


def draw_pairs(groups: Groups, report: Progress) -> PairedCrops:
    """Draw pairs at random. Every crop is disturbed, for two visits differ more than two moments of one."""
    random = np.random.default_rng(0)
    count = min(max(_PAIRS_PER_PHOTO * sum(map(len, groups.photos)), _FEWEST_PAIRS), _MOST_PAIRS)
    apart = random.choice(groups.apart, count)
    together = np.sort(random.choice(np.unique(groups.apart), count))  # one object's pairs are listed together
    photos = [path for group in together for path in _two_of(groups.photos[group], random)]
    photos += [groups.photos[group][random.integers(len(groups.photos[group]))] for group in _either_way(apart)]
    originals: dict[Path, np.ndarray] = {}
    for done, path in enumerate(photos):
        report("Reading photos", done / len(photos))
        if path not in originals:
            originals[path] = read_crop(path)
    crops = [_disturbed(originals[path], random) for path in photos]
    return PairedCrops(crops, np.arange(len(crops)).reshape(-1, 2), np.arange(2 * count) < count)


def _simultaneous(ends: Sequence[Record]) -> Iterator[tuple[int, int]]:
    """Times count only within one run and source: each replay of a file begins at zero."""
    present: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, end in sorted(enumerate(ends), key=lambda item: item[1]["first_seen"]):
        others = present[end["run"], end["source"]]
        others[:] = [other for other in others if ends[other]["last_seen"] > end["first_seen"]]
        yield from ((other, index) for other in others)
        others.append(index)


def _two_of(photos: list[Path], random: np.random.Generator) -> list[Path]:
    return [photos[index] for index in random.choice(len(photos), 2, replace=len(photos) == 1)]


def _either_way(pairs: np.ndarray) -> np.ndarray:
    """Flatten the pairs, swapping every other one, so that no object is always on the left."""
    return np.concatenate([pairs[::2], pairs[1::2, ::-1]]).ravel()


def _disturbed(crop: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return the crop as if its box had lain a little otherwise, under other light and focus."""
    stretch = np.eye(2) + random.normal(0, _STRETCH, (2, 2))
    centre = np.full(2, SIDE / 2)
    warp = np.column_stack([stretch, centre - stretch @ centre + random.normal(0, _SHIFT * SIDE, 2)])
    moved = cv2.warpAffine(crop, warp, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    blurred = cv2.GaussianBlur(moved, (5, 5), random.uniform(_MOST_BLUR / 10, _MOST_BLUR))
    gains = np.exp(random.normal(0, _BRIGHTNESS) + random.normal(0, _TINT, crop.shape[2]))
    return np.clip(blurred * gains, 0, np.iinfo(np.uint8).max).astype(np.uint8)
