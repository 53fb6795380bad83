"""A damaged or unwritable kernel cache costs a compilation, and nothing else."""

import shutil

import pytest

from keepsight.engine.kernels import kernel as compiling


def doubled(number):
    return 2 * number


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "_cache_folder", lambda: str(tmp_path))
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
