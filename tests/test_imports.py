"""The engine knows nothing of the stream, neither knows the tools, and what is light stays light."""

import ast
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FORBIDDEN = {
    "engine": ("keepsight.stream", "keepsight.tools", "zmq", "socket", "av", "aiohttp", "pickle"),
    "stream": ("keepsight.tools", "typer", "rich", "matplotlib"),
    "tools": (),
}
BARE_NAMES = ("engine", "stream", "tools", "tests", "support")


def imports(source, package):
    """Yield the full name of everything that a module imports, inside its functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_every_way_of_importing_is_seen():
    source = "import zmq.asyncio\ndef later():\n from keepsight import tools\n from ...stream import subscribe"
    found = set(imports(source, "keepsight.engine.search"))
    assert found == {"zmq.asyncio", "keepsight.tools", "keepsight.stream.subscribe"}


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_imports_point_one_way(folder):
    files = list((ROOT / folder).rglob("*.py"))
    wrong = [
        f"{path.relative_to(ROOT)} imports {name}"
        for path in files
        for name in imports(path.read_bytes(), ".".join(["keepsight", *path.parent.relative_to(ROOT).parts]))
        if any(f"{name}.".startswith(f"{banned}.") for banned in FORBIDDEN[folder] + BARE_NAMES)
    ]
    assert files and not wrong


def test_compiled_kernels_load_without_the_compilers_library(demo_model):
    code = "import sys; from keepsight.engine import Detector; Detector.load(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, demo_model], text=True).split()
    assert "numba" in loaded and {"numba.np.arraymath", "scipy.linalg"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("stream.client.feed stream.logs stream.store.reports", "numpy cv2 av numba"),
        ("tools.launch.launch tools.bridges.mqtt", "cv2 av numba"),
        ("stream.results.process", "av numba"),
        ("stream.capture.process", "numba scipy"),
        ("stream.worker.worker engine.identify.pairwise.named_examples", "sklearn av"),
    ],
)
def test_what_is_light_loads_nothing_heavy(modules, unwanted):
    code = "".join(f"import keepsight.{module}; " for module in modules.split()) + "import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert set(unwanted.split()).isdisjoint(loaded)
