"""Runs the network: a picture in, and out a token for each of its patches."""

import math
from functools import lru_cache

import cv2
import numpy as np
import onnxruntime

from .graph import PATCH, WIDTH, build_graph
from .weights import read_weights

_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255  # of the RGB pictures that it was trained on
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255


class Network:
    """Each call runs on the caller's thread alone, and any number of threads may call at once."""

    def __init__(self) -> None:
        onnxruntime.disable_telemetry_events()  # for Windows, and for a program that imported it before us
        weights = read_weights()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(build_graph(weights), options, ["CPUExecutionProvider"])
        self._projection = weights["embeddings.patch_embeddings.projection.weight"].reshape(WIDTH, -1).T.copy()
        self._bias = weights["embeddings.patch_embeddings.projection.bias"]
        positions = weights["embeddings.position_embeddings"][0]
        self._class_token = weights["embeddings.cls_token"][0] + positions[:1]
        side = math.isqrt(len(positions))
        self._trained_positions = np.ascontiguousarray(positions[1:].T).reshape(WIDTH, side, side)
        self._positions = lru_cache(maxsize=64)(self._resized_positions)

    def describe(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a token for the whole BGR picture, and (rows, columns, WIDTH) for its patches, all of length 1.

        The picture's sides must be multiples of PATCH.
        """
        rows, columns = picture.shape[0] // PATCH, picture.shape[1] // PATCH
        pixels = ((picture[..., ::-1] - _MEAN) / _SPREAD).reshape(rows, PATCH, columns, PATCH, 3)
        patches = pixels.transpose(0, 2, 4, 1, 3).reshape(rows * columns, -1)
        embedded = patches @ self._projection + self._bias + self._positions(rows, columns)
        tokens = self._session.run(None, {"tokens": np.concatenate([self._class_token, embedded])[None]})[0][0]
        tokens /= np.linalg.norm(tokens, axis=1, keepdims=True)
        return tokens[0], tokens[1:].reshape(rows, columns, WIDTH)

    def _resized_positions(self, rows: int, columns: int) -> np.ndarray:
        planes = [
            cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC) for plane in self._trained_positions
        ]
        return np.stack(planes, axis=-1).reshape(-1, WIDTH)
