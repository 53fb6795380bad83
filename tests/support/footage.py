"""Small scenes for pipeline tests, which are quick to search."""

import cv2

from keepsight.tools.demo import scene
from support import filming

SIZE = (320, 240)


def picture(*poses):
    """Draw objects on a desk that is out of focus, so that no test hangs on what the detector makes of clutter."""
    image, truths = scene.compose(poses, size=SIZE)
    blurred = cv2.GaussianBlur(scene.compose([], size=SIZE)[0], (0, 0), 8)
    for x, y, width, height in (truth.box for truth in truths):
        blurred[y : y + height, x : x + width] = image[y : y + height, x : x + width]
    return blurred


def walk(path, frames=100):
    """Write a video in which the clock stands still, and the robot walks right for the first 30 frames and is gone."""
    clock = scene.Pose("clock", 250, 150)
    robots = [[scene.Pose("robot", 60 + 3 * number, 110)] if number < 30 else [] for number in range(frames)]
    filming.write_video(path, (picture(clock, *robot) for robot in robots))
    return path


def still(path, size=SIZE, frames=25):
    """Write a video of the clock alone."""
    filming.write_video(path, [cv2.resize(picture(scene.Pose("clock", 250, 150)), size)] * frames)
    return path
