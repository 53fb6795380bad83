"""Training an identifier from whatever the user has, and scoring a file of pairs with it."""

import logging
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from keepsight.engine import KeepsightError
from keepsight.engine.identify.pairwise.identifier import Example, Identifier, Method, Probe
from keepsight.engine.progress import Progress
from keepsight.stream.store.layout import DATABASE

from ..progress import progress_bar
from .groups import draw_pairs, groups_of_names, groups_of_tracks
from .pairs import PairedCrops, read_crop, read_paired_crops, read_pairs

_log = logging.getLogger(__name__)

_FEW_PAIRS = 50  # of a class, below which the user is warned
_KEPT_CROPS = 2000  # descriptions, of some 30 kB each


def train(examples: Path, output: Path, method: Method, label: str | None) -> None:
    """Learn from a pairs file, a data folder or a folder of names, and save the identifier."""
    from keepsight.engine.identify.pairwise.training import train_identifier  # `compare` needs no scikit-learn

    with progress_bar() as report:
        data = _training_pairs(examples, label, report)
        identifier = train_identifier(*data, method, report)
    identifier.save(output)
    same, different = int(data.same.sum()), int((~data.same).sum())
    if min(same, different) < _FEW_PAIRS:
        _log.warning("so few pairs give unreliable scores; a few hundred of each class are better")
    _log.info("Learned from %d same and %d different pairs; saved %s", same, different, output)


def _training_pairs(examples: Path, label: str | None, report: Progress) -> PairedCrops:
    if (examples / DATABASE).is_file():
        return draw_pairs(groups_of_tracks(examples, label), report)
    if label is not None:
        raise KeepsightError(f"--label chooses among stored tracks, but {examples} is not a data folder; leave it out")
    if examples.is_dir():
        return draw_pairs(groups_of_names(examples), report)
    return read_paired_crops(read_pairs(examples, labelled=True), report)


def compare(model: Path, pairs: Path, patches: int | None) -> Iterator[dict[str, object]]:
    """Yield a record for each pair, in order. A photo that comes again is not described again."""
    identifier = Identifier.load(model)

    @lru_cache(_KEPT_CROPS)
    def example(path: Path) -> Example:
        return identifier.describe(read_crop(path))

    @lru_cache(_KEPT_CROPS)
    def probe(path: Path) -> Probe:
        return identifier.probe(example(path), patches)

    for pair in read_pairs(pairs, labelled=False):
        with pair.cited():
            score = identifier.score(probe(pair.paths[0]), example(pair.paths[1]))
        yield {"left": pair.names[0], "right": pair.names[1], "score": score}
