"""Look-alikes: the demo scene's robot, told apart only by the stickers that each one wears."""

from functools import cache
from itertools import combinations

import cv2
import numpy as np

from keepsight.engine.pictures.photos import write_photo
from keepsight.tools.demo import scene

SIZE = (320, 240)

DAMAGE = {
    "a row short": lambda array: array[:-1],
    "a column short": lambda array: array[..., :-1],
    "nested": lambda array: array[None],
    "another type": lambda array: array.astype(np.int16),
    "huge": lambda array: np.full_like(array, 2**30),
    "impossible": lambda array: np.full(array.shape, np.nan if array.dtype.kind == "f" else -2, array.dtype),
}
"""Ways to spoil an array of a stored identifier or gallery."""


def decorate(image, box, robot):
    """Put this robot's own stickers on whatever is in the box."""
    random = np.random.default_rng(robot)
    x, y, width, height = box
    for row in (0.3, 0.55, 0.75):
        centre = np.array([x + width * random.uniform(0.3, 0.7), y + height * row])
        angles = random.uniform(0, 2 * np.pi) + np.linspace(0, 2 * np.pi, random.integers(3, 6), endpoint=False)
        corners = centre + 0.17 * width * np.column_stack([np.cos(angles), np.sin(angles)])
        cv2.fillPoly(image, [corners.round().astype(np.int32)], random.integers(0, 256, 3).tolist(), cv2.LINE_AA)


def picture(places, desk=0, scale=1.0, degrees=0.0):
    """Draw robots, given as {number: (x, y)}, wholly inside the frame. Return the image and their boxes."""
    poses = [scene.Pose("robot", x, y, scale, degrees) for x, y in places.values()]
    image, truths = scene.compose(poses, desk=desk, size=SIZE)
    for robot, truth in zip(places, truths, strict=True):
        decorate(image, truth.box, robot)
    return image, [truth.box for truth in truths]


@cache
def crop(robot, shot):
    """One photo of a robot: each shot has its own place, pose, light and noise."""
    random = np.random.default_rng([robot, shot])
    place = random.uniform((90, 90), (230, 150))
    image, [box] = picture({robot: place}, scale=random.uniform(0.9, 1.1), degrees=random.uniform(-4, 4))
    x, y, width, height = np.add(box, random.integers(-2, 3, 4))
    cut = image[y : y + height, x : x + width]
    return np.clip(cut * random.uniform(0.8, 1.1) + random.normal(0, 3, cut.shape), 0, 255).astype(np.uint8)


def named_crops(robots, shots):
    return [(f"robot {robot}", crop(robot, shot)) for robot in robots for shot in shots]


def paired_crops(robots, shots=3):
    """Return crops, pairs of their indexes, and which are the same: as `train_identifier` takes them."""
    crops = [crop(robot, shot) for robot in robots for shot in range(shots)]
    same = [pair for pair in combinations(range(len(crops)), 2) if pair[0] // shots == pair[1] // shots]
    different = [(index, (index + shots + 1 + index % 2 * shots) % len(crops)) for index in range(len(crops))]
    return crops, np.array(same + different), np.arange(len(same + different)) < len(same)


@cache
def trained_identifier():
    from keepsight.engine.identify.pairwise.training import train_identifier

    return train_identifier(*paired_crops(range(100, 120)))


def write_names(folder, robots, shots):
    """Write a subfolder of crops for each robot."""
    for robot in robots:
        (folder / f"robot {robot}").mkdir(parents=True, exist_ok=True)
        for shot in shots:
            write_photo(folder / f"robot {robot}" / f"{shot}.png", crop(robot, shot))
    return folder


def write_pairs(path, robots):
    """Write a pairs file and, beside it, its images."""
    crops, pairs, same = paired_crops(robots)
    (path.parent / path.stem).mkdir()
    for index, image in enumerate(crops):
        write_photo(path.parent / path.stem / f"{index}.png", image)
    rows = [
        f"{path.stem}/{a}.png,{path.stem}/{b}.png,{int(answer)}" for (a, b), answer in zip(pairs, same, strict=True)
    ]
    path.write_text("\n".join(["left,right,same", *rows, ""]))
    return path
