"""The kernel cache never gives stale code, and a damaged or unwritable one costs a compilation and nothing else."""

import importlib
import os
import shutil
from pathlib import Path

import pytest

import keepsight.engine
from keepsight.engine.kernels import kernel as compiling


def doubled(number):
    return 2 * number


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "_cache_folder", lambda _: str(tmp_path))
    return tmp_path


def came_from_cache(number=21):
    """Call the kernel as a new process would."""
    kernel = compiling.kernel(doubled)
    assert kernel(number) == 2 * number
    return bool(kernel.stats.cache_hits)


def zeroed_code(stored):
    start = stored.find(b"ELF") + 64
    return stored[:start] + bytes(256) + stored[start + 256 :]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda stored: stored[: len(stored) // 2], zeroed_code])
def test_a_damaged_file_is_made_again(cache, suffix, damage):
    assert not came_from_cache()
    (path,) = cache.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [came_from_cache(), came_from_cache()] == [False, True]


def test_code_for_other_types_is_not_taken(cache):
    came_from_cache(21), came_from_cache(0.25)
    for_integers, for_floats = sorted(cache.rglob("*.nbc"))
    shutil.copy(for_integers, for_floats)
    assert [came_from_cache(0.25), came_from_cache(0.25)] == [False, True]


def test_a_kernel_runs_though_it_cannot_be_saved(cache):
    kernel = compiling.kernel(doubled)
    (folder,) = cache.iterdir()
    folder.rmdir()
    folder.touch()
    assert kernel(21) == 42


@pytest.fixture
def folder_for(tmp_path, monkeypatch):
    """Gives a module's folder as a new process would find it."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def find(module):
        importlib.import_module(module := f"keepsight.engine.{module}")
        return Path(compiling._cache_folder.__wrapped__(module))

    return find


def move(module, path, monkeypatch, addition=""):
    module = importlib.import_module(f"keepsight.engine.{module}")
    path.write_text(Path(module.__file__).read_text() + addition)
    monkeypatch.setattr(module, "__file__", str(path))


@pytest.mark.parametrize(
    ("user", "edited"),
    [
        ("identify.pairwise.patches", "identify.maps"),
        ("identify.pairwise.evidence", "identify.maps"),
        ("teaching.imagery.variants", "teaching.imagery.clutter"),
        ("search.alignment", "search.layout"),
        ("search.alignment", "kernels.simd"),
    ],
)
def test_an_edit_to_a_constant_elsewhere_replaces_the_folder(folder_for, tmp_path, monkeypatch, user, edited):
    before = folder_for(user)
    move(edited, tmp_path / "edited.py", monkeypatch, "CELLS = BACKDROP = 7\n")
    assert folder_for(user) != before and not before.exists()


def test_no_kernel_depends_on_the_model_and_each_imports_in_the_way_that_the_key_follows(
    folder_for, tmp_path, monkeypatch
):
    root = Path(keepsight.engine.__file__).parent
    files = [path for path in root.rglob("*.py") if "kernels.kernel import" in path.read_text()]
    modules = [".".join(path.relative_to(root).with_suffix("").parts) for path in files]
    before = list(map(folder_for, modules))
    move("model", tmp_path / "model.py", monkeypatch, "# edited\n")
    assert before and list(map(folder_for, modules)) == before
    for module in modules:
        assert not any(b"\nimport keepsight" in source for source in compiling._sources(f"keepsight.engine.{module}"))


def test_two_installs_keep_their_folders_and_only_our_unused_ones_go(folder_for, tmp_path, monkeypatch):
    first = folder_for("search.alignment")
    unused, foreign = first.with_name("kernels-0123456789abcdef"), first.with_name("kernels-of-others")
    for folder in unused, foreign, first:
        folder.mkdir(exist_ok=True)
        os.utime(folder, (0, 0))
    assert folder_for("search.alignment") == first
    move("search.alignment", tmp_path / "alignment.py", monkeypatch, "# another release\n")
    assert {folder_for("search.alignment"), first, foreign} == set(first.parent.iterdir())
