"""Finding a model's objects in a picture."""

import copy
import math
import os
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from .compiled import Compiled
from .detection import DEFAULT_MIN_SCORE, Detection, suppress
from .errors import KeepsightError
from .frame_search import FrameSearch
from .model import Model
from .options import SearchOptions
from .pictures.view import AnyPicture, as_bgr
from .search.layout import Effort
from .sizes import DEFAULT_RESOLUTION


class Detector:
    """Finds objects in one picture at a time, on one thread, with no memory between calls.

    `search` is "tree" or "exact", the slow reference. `min_size` and `max_size` bound the root of a box's area, in the
    picture's pixels. A picture is shrunk until its longer side is `resolution`; 0 never shrinks it.

    A detector reuses its buffers, so give each thread its own. They may share a model.
    """

    def __init__(
        self,
        model: Model | Compiled,
        *,
        min_score: float = DEFAULT_MIN_SCORE,
        search: str = "tree",
        min_size: float | None = None,
        max_size: float | None = None,
        resolution: int | None = None,
    ) -> None:
        if not isinstance(model, Model | Compiled):
            raise KeepsightError("a Detector needs a Model; to open a file, use Detector.load(path)")
        self._options = SearchOptions(min_score, min_size, max_size, resolution, search)
        self._compiled = model._compiled if isinstance(model, Model) else model
        self._search: FrameSearch | None = None
        if self._compiled.entries:
            longest = DEFAULT_RESOLUTION if resolution is None else resolution or math.inf
            effort = Effort(exact=search == "exact")
            self._search = FrameSearch(self._compiled.linked, effort, self._options.sizes, longest)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        min_score: float = DEFAULT_MIN_SCORE,
        search: str = "tree",
        min_size: float | None = None,
        max_size: float | None = None,
        resolution: int | None = None,
    ) -> "Detector":
        """Open a model file and make a detector of it."""
        model = Model.load(path)
        return cls(
            model, min_score=min_score, search=search, min_size=min_size, max_size=max_size, resolution=resolution
        )

    def __repr__(self) -> str:
        return f"Detector(labels={self.labels!r}, min_score={self._options.min_score:g})"

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of the objects that it finds, sorted."""
        return self._compiled.labels

    def detect(self, image: AnyPicture) -> list[Detection]:
        """Return the objects in a uint8 array (BGR, BGRA or grey), a photo's path or a PIL image, the best first."""
        return suppress(self._hypotheses(as_bgr(image)))

    @property
    def _stage_seconds(self) -> dict[str, float]:
        return dict(self._search.seconds) if self._search else {}

    def _with_min_score(self, min_score: float) -> "Detector":
        """Return a detector with another threshold. It shares this one's buffers."""
        other = copy.copy(self)
        other._options = replace(self._options, min_score=min_score)
        return other

    def _hypotheses(self, image: np.ndarray) -> list[Detection]:
        """Return the detections before NMS, the best first."""
        frame = as_bgr(image)
        return self._search.find(frame).detections(self._compiled, self._options.min_score) if self._search else []

    def _search_tile(
        self,
        image: np.ndarray,
        sizes: tuple[float, float] | None = None,
        labels: Collection[str] | None = None,
        grey: bool | None = None,
    ) -> list[Detection]:
        """Search a piece of a frame, without shrinking it and at a cost that follows its area. Return as `_hypotheses`.

        `sizes` replaces the detector's own, in the tile's pixels. `grey` is the whole frame's verdict.
        """
        if self._search is None:
            return []
        wanted = None if labels is None else np.array([label in labels for label in self.labels])
        found = self._search.find_in_tile(as_bgr(image), sizes, wanted, grey)
        return found.detections(self._compiled, self._options.min_score)
