"""The examples in the README and the docs.

Blocks marked `sh` or `python` are run, a page at a time, in a folder with the files that they name. Those marked
`bash` or `py` need a camera, a server or patience: their commands are checked against the real ones, and their
Python is compiled. A block marked `output` must be printed by the one before it.
TOML and JSON must parse, and links must lead somewhere.
"""

import fcntl
import itertools
import json
import os
import pkgutil
import re
import shutil
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest
import typer

from keepsight.tools.demo import scene
from support import exports, filming
from support.commands import command_lines, parse

ROOT = Path(__file__).parent.parent
PAGES = [str(path.relative_to(ROOT)) for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]]
RUNNERS = {"sh": ["bash", "-eo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def blocks(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    return [(kind, textwrap.dedent(code)) for kind, code in re.findall(r"^ *```(\w*)\n(.*?)^ *```$", text, re.M | re.S)]


@pytest.fixture(scope="module")
def example_files(tmp_path_factory, demo_model):
    folder = tmp_path_factory.mktemp("examples")
    shutil.copy(demo_model, folder / "things.keepsight")
    photos = exports.demo_photos()
    exports.coco(folder / "labelled", dict(itertools.islice(photos.items(), 1)))
    exports.crops(folder / "photos", photos)
    for number in (1, 2):
        exports.save(folder / f"mug{number}.jpg", exports.whole_photo("juice", 10 * number)[0])
    exports.save(folder / "empty-room.jpg", scene.compose([])[0])
    filming.write_video(folder / "video.mp4", filming.frames(2))
    filming.write_video(folder / "later.mp4", [*filming.frames(1), *[scene.compose([])[0]] * 4 * scene.FRAME_RATE])
    (folder / "recordings").mkdir()
    filming.write_video(folder / "recordings" / "door-20260314-081500.mp4", filming.frames(0.12))
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if any(kind in RUNNERS for kind, _ in blocks(page))])
def test_examples_run(page, example_files, tmp_path):
    shutil.copytree(example_files, tmp_path, dirs_exist_ok=True)
    environment = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    with open(__file__) as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)  # examples use the default ports, so pages take turns
        for (kind, code), (next_kind, shown) in itertools.pairwise([*blocks(page), ("", "")]):
            if kind in RUNNERS:
                done = subprocess.run(
                    [*RUNNERS[kind], code], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=380
                )
                assert done.returncode == 0, f"{code}\n{done.stderr}"
                assert next_kind != "output" or shown.strip() in done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES)
def test_examples_are_well_formed(page):
    for kind, code in blocks(page):
        if kind in ("sh", "bash"):
            for arguments in command_lines(code):
                parse(arguments)
        elif kind in ("python", "py"):
            compile(code, page, "exec")
        elif kind == "toml":
            tomllib.loads(code)
        elif kind == "json":
            for value in re.split(r"\n(?=[{\[])", code.strip()):
                json.loads(value)
    assert all(kind for kind, _ in blocks(page)), "a block must say what it holds"


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", (ROOT / page).read_text(encoding="utf-8"))
    assert [target for target in targets if not (ROOT / page).parent.joinpath(target).exists()] == []


def test_a_wrong_example_would_be_noticed():
    (arguments,) = command_lines("ls | A=1 keepsight detect model 'a b.mp4' \\\n --evry 5 > out  # a comment")
    assert arguments == ["detect", "model", "a b.mp4", "--evry", "5"]
    with pytest.raises(typer.TyperException, match="--evry"):
        parse(arguments)


@pytest.mark.parametrize(
    ("row", "constant"),
    [
        ("Pixels in a photo", "engine.limits.MOST_PIXELS"),
        ("Views in a model", "engine.limits.MOST_VIEWS"),
        ("Objects in a model", "engine.limits.MOST_OBJECTS"),
        ("Characters in a label", "engine.limits.LONGEST_LABEL"),
        ("unpacked", "engine.limits.MOST_MODEL_BYTES"),
        ("A label or pairs file", "tools.datasets.documents.MOST_LABEL_FILE_BYTES"),
        ("Rows in a pairs file", "tools.identification.pairs.MOST_ROWS"),
        ("Photos in a gallery", "engine.identify.gallery.gallery.MOST_PHOTOS"),
        ("A settings file", "tools.launch.settings._LARGEST_FILE"),
        ("uploaded", "tools.viewer.teaching.picture_routes.LARGEST_UPLOAD"),
        ("an HTTP camera", "stream.capture.web_camera.LARGEST_PICTURE"),
        ("without pixels", "stream.wire.sockets.LARGEST_MESSAGE"),
        ("with them", "stream.wire.sockets.LARGEST_PAYLOAD"),
    ],
)
def test_the_stated_limits_are_those_enforced(row, constant):
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    number, unit = re.search(rf"{row}.*\| ([\d,]+) ?(\w*) \|", page).groups()
    units = {"": 1, "MB": 10**6, "MiB": 2**20, "GiB": 2**30}
    assert int(number.replace(",", "")) * units[unit] == pkgutil.resolve_name(f"keepsight.{constant}")
