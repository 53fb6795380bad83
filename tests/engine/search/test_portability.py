"""Kernels on a CPU without vector instructions, and where they are cached."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import keepsight.engine

SAMPLE = Path(__file__).parents[2] / "samples" / "robot-v3.keepsight"
DETECT = """
import sys
from keepsight.engine import Detector
from keepsight.tools.demo import scene
print(Detector.load(sys.argv[1], min_score=0).detect(scene.image_at(3)))
"""
WIDTH = """
from numba.core.registry import cpu_target
from keepsight.engine.kernels.simd_bytes import _widest
print(_widest(cpu_target.target_context)[0])
"""
CACHED = """
import numpy as np
from engine.search.alignment import crowding, diverse
print(diverse(np.float32([1, 2]), np.ones((2, 2, 3), np.float32), np.zeros(2)), len(crowding.stats.cache_hits))
"""


def python(code, *arguments, cwd=None, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.check_output(command, env=os.environ | environment, cwd=cwd, text=True).strip()


def test_the_portable_path_gives_equal_results(request):
    masked = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert python(WIDTH, **masked) == "0"
    assert "droid" in python(DETECT, SAMPLE, **masked)
    demo_model = request.getfixturevalue("demo_model")  # only now, or this process would idle while it is taught
    portable = python(DETECT, demo_model, **masked)
    assert "robot" in portable and portable == python(DETECT, demo_model)


def test_kernels_are_cached_until_one_of_them_changes_and_need_no_cache(tmp_path):
    shutil.copytree(Path(keepsight.engine.__file__).parent, tmp_path / "engine")
    cache = str(tmp_path / "cache")
    assert [python(CACHED, cwd=tmp_path, NUMBA_CACHE_DIR=cache) for _ in range(2)] == ["[1 0] 0", "[1 0] 1"]
    with open(tmp_path / "engine" / "search" / "blocks.py", "a") as file:
        file.write("# edited\n")
    assert python(CACHED, cwd=tmp_path, NUMBA_CACHE_DIR=cache) == "[1 0] 0"
    (tmp_path / "file").touch()
    assert python(CACHED, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache")) == "[1 0] 0"
