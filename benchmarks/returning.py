"""Measures identification as the stream does it: some objects are remembered, and then one of them or a stranger comes.

Each same pair is one object: its left crop is remembered, and its right crop is what returns.

python benchmarks/returning.py IDENTIFIER PAIRS.csv
"""

import argparse
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np

from keepsight.engine.identify.pairwise.identifier import UNTRAINED, Identifier, general_identifier
from keepsight.stream.identity.recogniser import Recogniser
from keepsight.stream.identity.settings import IdentitySettings
from keepsight.tools.identification.pairs import read_crop, read_pairs

CROWDS = (1, 10, 100)
TRIALS = 200  # returns, and as many strangers


def pass_by(recogniser: Recogniser, track: int, crop: np.ndarray) -> str | None:
    """Play a visit of one look, a second after the last, and return the identity that it gets."""
    recogniser.begin({"seq": track, "source": "camera", "track": track, "label": "object", "time": track})
    visit = recogniser.visit("camera", track)
    assert visit
    recogniser.look(visit, crop, track)
    return recogniser.end(visit, track)


def measure(identifier: Identifier, objects: Sequence[Sequence[np.ndarray]], crowd: int) -> tuple[float, float]:
    """Return the share of returns that get their identity back, and of strangers that get a known one."""
    random, returned, mistaken = np.random.default_rng(0), list[bool](), list[bool]()
    while len(returned) < TRIALS:
        drawn, recogniser = random.permutation(len(objects)), Recogniser(IdentitySettings(), identifier)
        identities = [pass_by(recogniser, track, objects[one][0]) for track, one in enumerate(drawn[:crowd])]
        for identity, known, stranger in zip(identities, drawn, drawn[crowd:], strict=False):
            first, second = (deepcopy(recogniser, {id(identifier): identifier}) for _ in range(2))
            returned.append(pass_by(first, crowd, objects[known][1]) == identity)
            mistaken.append(pass_by(second, crowd, objects[stranger][1]) in identities)
    return float(np.mean(returned)), float(np.mean(mistaken))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("identifier", type=Path)
    parser.add_argument("pairs", type=Path)
    arguments = parser.parse_args()
    objects = [list(map(read_crop, pair.paths)) for pair in read_pairs(arguments.pairs, labelled=True) if pair.same]
    trained = Identifier.load(arguments.identifier)
    for name, identifier in ("trained", trained), ("general", general_identifier()), ("untrained", UNTRAINED):
        for crowd in (crowd for crowd in CROWDS if crowd < len(objects)):
            returned, mistaken = measure(identifier, objects, crowd)
            print(f"{name}, {crowd} remembered: {returned:.0%} get it back, {mistaken:.1%} of strangers get one")


if __name__ == "__main__":
    main()
