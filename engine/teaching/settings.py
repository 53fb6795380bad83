"""The settings of teaching. They are the same for every model; only the experiments vary them."""

from dataclasses import dataclass, field

import numpy as np

from ..search.layout import FEATURE_TYPES, SPACES
from .imagery.variants import Lighting


@dataclass(frozen=True)
class TeachingSettings:
    lighting: Lighting = field(default_factory=Lighting)
    synthetic_scenes: int = 12
    samples: int = 160  # shapes cut from the clutter, which stand in for objects while the basis is fitted
    angle_step: float = 22.5  # degrees between poses
    least_rotation: float = 22.5  # degrees covered even when none is asked for
    mirrored: bool = True  # a view's mirror image stands in for the object's other side
    fallen: tuple[float, ...] = (56, -56, 90, -90, 124, -124, 180)  # further angles, for a thing knocked over
    part_variants: int = 24  # of each pose
    part_ridge: float = 0.3  # share of the mean variance added to each, before clutter is whitened
    part_strengths: tuple[float, float] = (6.8, 5.3)  # standard deviations from clutter, of a usual part: colour, grey
    pose_ridge: float = 0.3
    pose_strengths: tuple[float, float] = (14.0, 10.5)
    coverage: float = 0.7  # of the best coverage by the mask that a window can have, for it to be a part
    feature_types: tuple[str, ...] = tuple(FEATURE_TYPES)
    learned_weights: bool = True  # else every feature space weighs the same
    locality: float = 0.5  # power of a part's own steadiness in a feature space, in its weight there
    breadths: tuple[int, ...] = (4, 1, 1, 1, 1)  # discriminators of a partition, by depth
    candidates: int = 2  # discriminators tried for each
    template_strength: float = 12.0
    template_ridge: float = 0.3
    within: float = 1.0  # weight of a view's own variation beside clutter's
    aligned_variants: int = 32  # of a view, for the alignment and for the classification
    fine_ridge: float = 1.5
    hardest: int = 100  # matches in the clutter against which a view's classifier is refined
    details: int = 100  # matches on copies of the view itself, likewise
    penalty: float = 1.5  # on their errors, beside the length of the change
    unmarked: float = 0.33  # match above which something in the user's clutter is taken for the object itself

    @property
    def spaces(self) -> tuple[np.ndarray, np.ndarray]:
        """Which feature spaces the first stage uses in colour pictures, and which in grey ones."""
        in_colour = np.isin(np.arange(SPACES), [space for kind in self.feature_types for space in FEATURE_TYPES[kind]])
        in_grey = in_colour & ~np.isin(np.arange(SPACES), FEATURE_TYPES["colour"])
        return in_colour, in_grey if in_grey.any() else in_colour
