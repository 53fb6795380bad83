"""Sizes and groups of arrays on which teaching and the kernels agree.

A pyramid level is stored at every second pixel; such a pixel is a *sample*. The thesis's 32x32 window is thus 16x16
samples, or 4x4 *blocks*, or 2x2 *cells*. Block n is centred on sample edge 4n, and cells and windows are numbered by
their first block.

A `Form` gives an array's type, shape and range as it is stored, where each view is numbered as if it were alone.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from ..arrays import Form

BLOCK = 4  # samples along a block's side
WINDOW = 4  # blocks along a window's side
BINS = 8
SPACES = 8  # edges in each quarter of the cell (4), hue, colour contrast, brightness, texture
CELL_BYTES = SPACES * BINS
WINDOW_BYTES = 4 * CELL_BYTES
FEATURE_TYPES = {"shape": (0, 1, 2, 3), "colour": (4, 5), "texture": (6, 7)}
LARGEST_BYTE = 127  # of any feature, so that a product with a signed byte cannot saturate

POSE_SIZES = (22, 29, 37)  # samples, the root of a pose's area; they interleave the pyramid's levels
AS_TAUGHT, MIRRORED, FALLEN = range(3)  # kinds of pose; a fallen one is turned farther than the user asked for
PARTS = 6  # of each pose
LONGEST_LATTICE = 12  # cells along a side of a whole pose
BRANCHES = 8  # of each discriminator
LISTED = 8  # parts that a leaf can list
MOST_NODES = 2**16 // BRANCHES  # so that two bytes name a leaf

GRID = 8  # blocks along each side of the alignment's patch
NODE_BYTES = 32  # of each block: edges (16), hue (8), brightness (4), texture (4)
DESCRIPTOR_BYTES = GRID * GRID * NODE_BYTES
MOVES = 6  # the entries of a 2x3 affine map
FINE_GRID = 12  # blocks along each side of the classification's patch
FINE_BYTES = FINE_GRID * FINE_GRID * NODE_BYTES
OUTLINE = 24  # points
SWATCH = 16  # samples along each side of the small picture of a view's colours

SPARE = 128  # elements after a buffer's end that a vector may read or write
_FEW_POSES = 600  # in a model, up to which the least effort will do
_CACHED_POSES = 300  # up to which a model's parts stay in the cache, so that longer lists cost little
_FEW_EACH = 72  # of a label, likewise: eight upright views
_LEARNED = 0.25  # of a drawn view
_MOST_FOR_SIZE = 1.8
_MOST_VARIETY = 15


def in_bytes(directions: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return signed bytes and (gain, offset), so that gain * (bytes @ x) + offset is direction @ (x - origin)."""
    gains = np.maximum(np.abs(directions).max(axis=-1), 1e-12) / LARGEST_BYTE
    rounded = np.rint(directions / gains[..., None]).astype(np.int8)
    offsets = -gains * np.einsum("...i,...i", rounded, origin.astype(np.float32))
    return rounded, np.stack([gains, offsets], axis=-1).astype(np.float32)


def unit(rows: np.ndarray) -> np.ndarray:
    """Return the rows scaled to length 1."""
    return rows / (np.sqrt((rows * rows).sum(axis=-1, keepdims=True)) + np.float32(1e-9))


class Views(NamedTuple):
    """The shapes and colours of views. A *warp* is an affine map from the unit square around 0 onto an object."""

    outlines: Annotated[np.ndarray, Form(np.float32, ("views", OUTLINE, 2))]
    """In the unit square's terms; their bounds are a detection's box."""
    warps: Annotated[np.ndarray, Form(np.float32, ("views", 2, 3))]  # to the pixels of the view's stored crop
    swatches: Annotated[np.ndarray, Form(np.uint8, ("views", SWATCH, SWATCH, 4))]  # BGRA, over the unit square


class Nodes(NamedTuple):
    """An alternating tree of nearest-prototype discriminators. Links point forwards; -1 means none."""

    spaces: Annotated[np.ndarray, Form(np.int32, ("nodes",), 0, SPACES)]  # the feature space in which each compares
    prototypes: Annotated[np.ndarray, Form(np.uint8, ("nodes", 4, BRANCHES, BINS))]  # for each of the 4 cells
    beside: Annotated[np.ndarray, Form(np.int32, ("nodes",), -1, "nodes")]
    """The next discriminator of the same partition."""
    below: Annotated[np.ndarray, Form(np.int32, ("nodes", BRANCHES), -1, "nodes")]
    """The first discriminator of each branch."""


class Tree(NamedTuple):
    """`Nodes`, with a model's parts listed at the leaves.

    Each leaf has two lists: one for the pyramid's first level, where the small poses are searched too, and one for
    the other levels.
    """

    spaces: np.ndarray
    prototypes: np.ndarray
    beside: np.ndarray
    below: np.ndarray
    lists: np.ndarray  # (2, nodes, BRANCHES, LISTED) the parts that a leaf suggests, likeliest first
    counts: np.ndarray  # (2, nodes, BRANCHES) how many those are


class Poses(NamedTuple):
    """A pose is a view at one angle and size. Part p belongs to pose p // PARTS. A label's poses lie together.

    Places on a pose are counted in blocks, from the block before its centre.
    """

    views: Annotated[np.ndarray, Form(np.int32, ("poses",), 0, 1)]
    labels: Annotated[np.ndarray, Form(np.int32, ("poses",), 0, 1)]
    warps: Annotated[np.ndarray, Form(np.float32, ("poses", 2, 2))]  # from the view's unit square to samples
    extents: Annotated[np.ndarray, Form(np.float32, ("poses", 2), 1)]  # width and height, in samples
    small: Annotated[np.ndarray, Form(np.bool_, ("poses",))]
    """Searched only on the first level, since a finer level serves the others better."""
    kinds: Annotated[np.ndarray, Form(np.uint8, ("poses",), 0, FALLEN + 1)]  # AS_TAUGHT, MIRRORED or FALLEN
    lattices: Annotated[np.ndarray, Form(np.int32, ("poses", 5))]
    """First cell in `PoseFilters`; top and left; rows and columns of cells."""
    offsets: Annotated[np.ndarray, Form(np.int32, ("parts", 2))]  # row and column of the part's window
    prototypes: Annotated[np.ndarray, Form(np.uint8, ("parts", WINDOW_BYTES))]


class Parts(NamedTuple):
    """How each part is compared with a window."""

    weights: Annotated[np.ndarray, Form(np.float32, ("parts", SPACES), 0)]
    """Of the continuous distance, scaled so that near clutter lies at 1."""
    directions: Annotated[np.ndarray, Form(np.int8, ("parts", WINDOW_BYTES))]
    """The direction that best tells the part from clutter."""
    lines: Annotated[np.ndarray, Form(np.float32, ("parts", 2))]
    """Gain and offset from the product with it to a score, 0 for average clutter."""


class PoseFilters(NamedTuple):
    """As `Parts`, for all the cells of each pose at once."""

    directions: Annotated[np.ndarray, Form(np.int8, ("cells", CELL_BYTES))]  # pose by pose and row by row
    lines: Annotated[np.ndarray, Form(np.float32, ("poses", 2))]


class Templates(NamedTuple):
    """For each view, linear functions of a patch's descriptor: how well it matches, and how it is misplaced."""

    directions: Annotated[np.ndarray, Form(np.int8, ("views", 1 + MOVES, DESCRIPTOR_BYTES))]
    lines: Annotated[np.ndarray, Form(np.float32, ("views", 1 + MOVES, 2))]  # gain and offset
    strengths: Annotated[np.ndarray, Form(np.float32, ("views",), 0)]
    """How far the view lies from clutter, in standard deviations."""


class Whitening(NamedTuple):
    """What whitens a fine descriptor: a matrix for each pair of frequencies across and down its grid."""

    origin: Annotated[np.ndarray, Form(np.float32, (NODE_BYTES,))]  # clutter's mean block
    matrices: Annotated[np.ndarray, Form(np.int8, (FINE_GRID**2, NODE_BYTES, NODE_BYTES))]  # in bytes
    gains: Annotated[np.ndarray, Form(np.float32, (FINE_GRID**2,), 0)]  # of each matrix


class Classifiers(NamedTuple):
    """For each view, the linear function of a whitened fine descriptor that says how well it matches."""

    directions: Annotated[np.ndarray, Form(np.int8, ("views", FINE_BYTES))]
    lines: Annotated[np.ndarray, Form(np.float32, ("views", 2))]  # gain and offset


class ColourMode(NamedTuple):
    """All that is fitted once for colour pictures and once for grey ones."""

    tree: Tree
    parts: Parts
    pose_filters: PoseFilters
    templates: Templates
    classifiers: Classifiers


class Shared(NamedTuple):
    """What the search needs of the basis."""

    whitening: Whitening
    colour: Nodes
    grey: Nodes


class ViewMode(NamedTuple):
    """What is fitted to a view once for colour pictures and once for grey ones."""

    leaves: Annotated[np.ndarray, Form(np.uint16, ("parts", "routes"), 0, "leaves")]
    """Where the part's variants end up in the tree, as node * BRANCHES + branch."""
    parts: Parts
    pose_filters: PoseFilters
    templates: Templates
    classifiers: Classifiers


class CompiledView(NamedTuple):
    """One view's arrays, numbered as if it were alone. They depend on its picture and the basis, and nothing else."""

    views: Views
    poses: Poses
    colour: ViewMode
    grey: ViewMode


class Linked(NamedTuple):
    """A model as the search reads it. The views of one label lie together, and the negative examples come last."""

    labels: np.ndarray  # (views,) places in `Compiled.labels`
    negative: np.ndarray  # (views,)
    learned: np.ndarray  # (views,)
    views: Views
    poses: Poses
    whitening: Whitening
    colour: ColourMode
    grey: ColourMode


class Levels(NamedTuple):
    """Pictures or maps of several sizes in one buffer."""

    data: np.ndarray  # flat
    table: np.ndarray  # (levels, 3) start in data, rows and columns
    scales: np.ndarray  # (levels, 2) samples to a pixel of the frame, along x and y


class Effort(NamedTuple):
    """How hard the search tries."""

    exact: bool = False  # compare every part with every window, in place of the tree's short list
    flat: int = 200  # of 4 * 127: the share of a window's blocks with a visible edge, below which the tree skips it
    listed: int = 2  # parts taken from each leaf; the thesis's K_d is this times the tree's paths
    nearest: int = 1  # parts that propose a view at each window, K_c; none takes the tree's word for it
    thorough_from: int = 5  # level from which both are raised and every window is searched, since there are few
    verifying: int = 4  # best parts that score a view; fewer tolerates more occlusion, and more clutter
    gate: float = 0.42  # score that a part needs to propose its view
    verified: float = 0.35  # score that the view's parts need for its whole to be scored
    size_prior: float = 0.045  # added to a score for each level up, where there are fewer windows to match by chance
    crowding: float = 0.012  # taken off a place's score for each better place of its label
    places: int = 42  # that are reconsidered under every pose of their label
    poses: int = 3  # at each place that compete for alignment
    rounds: tuple[int, ...] = (68, 38, 24, 14)  # hypotheses in each round of the alignment
    promising: float = 0.12  # match that a hypothesis needs to be classified
    classified: int = 30  # none stops after the first stage, with its scores

    def scaled(self, poses: Poses, learned: np.ndarray) -> "Effort":
        """The effort for a model. More poses match more clutter by chance, and those of one label rival each other.

        `learned` marks the views that were found in footage. They resemble each other, and so count for less.
        """
        count = float(np.where(learned, _LEARNED, 1)[poses.views[poses.kinds == AS_TAUGHT]].sum())
        size = min(max(count / _FEW_POSES, 1) ** 0.75, _MOST_FOR_SIZE)
        variety = min(max(count / len(np.unique(poses.labels)) / _FEW_EACH, 1), _MOST_VARIETY)
        return self.times(max(size, variety**0.48))._replace(
            thorough_from=self.thorough_from - int(math.log2(variety)),
            poses=round(self.poses * variety**0.3),
            listed=round(self.listed * (2 if count <= _CACHED_POSES else variety**0.2)),
        )

    def times(self, factor: float) -> "Effort":
        """The effort that follows up this many times the hypotheses."""
        places, classified, *rounds = (round(factor * count) for count in (self.places, self.classified, *self.rounds))
        return self._replace(places=places, classified=classified, rounds=tuple(rounds))
