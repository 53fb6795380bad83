"""The experiments of Mahamud's chapter 7, repeated on labelled data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from keepsight.engine.compiled import Compiled
from keepsight.engine.detection import suppress
from keepsight.engine.detector import DEFAULT_RESOLUTION
from keepsight.engine.frame_search import FrameSearch
from keepsight.engine.model import assembled
from keepsight.engine.progress import Progress, unreported
from keepsight.engine.search.layout import FEATURE_TYPES, Effort
from keepsight.engine.teaching.basis_fitting import fit_basis
from keepsight.engine.teaching.material import Material
from keepsight.engine.teaching.settings import TeachingSettings
from keepsight.engine.teaching.view_compiler import USUAL, compile_views

from ..datasets.truth import LabelledSource
from ..table import table
from .scoring import Scores

_FALSE_PER_IMAGE = 0.5  # at which the thesis reports recall


class Trial(NamedTuple):
    group: str
    name: str
    settings: TeachingSettings = USUAL
    effort: Effort = Effort()


def trials() -> Iterator[Trial]:
    yield Trial("search", "tree and continuous (default)")
    yield Trial("search", "continuous alone", effort=Effort(exact=True))
    yield Trial("search", "tree alone", effort=Effort(nearest=0))
    yield Trial("integration", "one part decides", effort=Effort(verifying=0))
    for count in (2, 4):
        yield Trial("kc", f"K_c = {count}", effort=Effort(nearest=count))
    for count in (1, 4, 8):
        yield Trial("kd", f"K_d = {count * USUAL.breadths[0]}", effort=Effort(listed=count))
    yield Trial("weights", "equal weights", replace(USUAL, learned_weights=False))
    for kind in FEATURE_TYPES:
        others = tuple(other for other in FEATURE_TYPES if other != kind)
        yield Trial("features", f"{kind} alone", replace(USUAL, feature_types=(kind,)))
        yield Trial("features", f"without {kind}", replace(USUAL, feature_types=others))
    for paths, depth in ((1, 5), (4, 2), (8, 5)):
        yield Trial("tree", f"paths {paths}, depth {depth}", replace(USUAL, breadths=(paths, *[1] * (depth - 1))))


def run_trials(
    chosen: Sequence[Trial], material: Material, sources: Sequence[LabelledSource], report: Progress
) -> Iterator[dict[str, Any]]:
    """Measure each trial twice: its first stage alone, which is the thesis's method, and the whole detector."""
    settings, compiled = None, Compiled()
    for number, trial in enumerate(chosen):
        report("Experiments", number / len(chosen))
        if trial.settings != settings:
            settings, compiled = trial.settings, _compiled(material, trial.settings)
        first, _ = _measure(compiled, trial.effort._replace(classified=0), sources)
        whole, seconds = _measure(compiled, trial.effort, sources)
        yield {
            "group": trial.group,
            "name": trial.name,
            "nodes": len(compiled.linked.colour.tree.spaces),
            "search_ms": 1000 * seconds / whole.frames,
            "first_stage": {"recall": first.recall_at(_FALSE_PER_IMAGE), "mAP": first.mean_average_precision()},
            "whole": {"recall": whole.recall_at(_FALSE_PER_IMAGE), "mAP": whole.mean_average_precision()},
        }


def _compiled(material: Material, settings: TeachingSettings) -> Compiled:
    basis = fit_basis(material.clutter, unreported, settings)
    arrays = compile_views(material.views, basis, material.rotation, unreported, settings)
    return assembled(material, basis, arrays)


def _measure(compiled: Compiled, effort: Effort, sources: Sequence[LabelledSource]) -> tuple[Scores, float]:
    """Return the scores, and the seconds spent in the search stage."""
    search, scores, seconds = FrameSearch(compiled.linked, effort, (0, math.inf), DEFAULT_RESOLUTION), Scores(), 0.0
    for frame in (frame for source in sources for frame in source.frames()):
        detections = search.find(frame.image).detections(compiled, min_score=0)
        scores.add(frame.source, frame.number, frame.objects, suppress(detections))
        seconds += search.seconds["search"]
    return scores, seconds


def results_text(results: Sequence[dict[str, Any]]) -> str:
    header = ["Experiment", "Nodes", "Search ms", "First stage recall", "mAP", "Whole recall", "mAP"]
    rows = [
        [row["name"], str(row["nodes"]), f"{row['search_ms']:.1f}"]
        + [f"{row[stage][figure]:.2f}" for stage in ("first_stage", "whole") for figure in ("recall", "mAP")]
        for row in results
    ]
    return f"{table(header, rows)}\nRecall is at {_FALSE_PER_IMAGE} false detections an image."
