"""Settings files and SOURCE arguments, as users type them."""

from pathlib import Path

import pytest

from keepsight.engine import KeepsightError
from keepsight.tools.launch.settings import read_settings
from keepsight.tools.launch.sources import name_sources

SAMPLE = Path(__file__).parents[2] / "samples" / "settings-v1.toml"


def read(tmp_path, text, **given):
    (tmp_path / "s.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_settings(tmp_path / "s.toml", {"model": tmp_path / "model"} | given)


def test_the_first_releases_settings_are_read(monkeypatch):
    monkeypatch.setenv("DESK_PASSWORD", "p@ss")
    settings = read_settings(SAMPLE, {})
    assert settings.model == SAMPLE.parent / "demo.keepsight" and settings.storage.clips
    assert settings.sources["desk"].password.get_secret_value() == "p@ss" and "p@ss" not in repr(settings)
    assert [settings.thresholds_of("desk").of(label) for label in ("robot", "clock")] == [0.7, 0.6]


def test_options_overrule_the_file_key_by_key(tmp_path):
    text = "min_score = 0.9\nworkers = 3\n[viewer]\ntoken = 'sesame'\n[sources.a]\nurl = 0\nobjects = ['mug']"
    settings = read(tmp_path, text, min_score=0.4, viewer={"address": "x:1"}, sources={"a": {"url": "1"}})
    assert (settings.min_score, settings.workers, settings.viewer.address) == (0.4, 3, "x:1") and settings.viewer.token
    assert (settings.sources["a"].url.get_secret_value(), settings.sources["a"].objects) == ("1", ("mug",))


def test_the_most_particular_threshold_holds(tmp_path):
    text = "thresholds = { mug = 0.1, cup = 0.2 }\n[sources.a]\nurl = 0\nmin_score = 0.7\nthresholds = { cup = 0.8 }"
    settings = read(tmp_path, text, thresholds={"pen": 0.3})
    assert [settings.thresholds_of("a").of(label) for label in ("mug", "cup", "pen", "van")] == [0.1, 0.8, 0.3, 0.7]
    assert settings.search_options().min_score == 0.05


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = "viewer = false\n[sources.'Tür']\npath = '$${HOME}.mp4'\n"
    assert read(tmp_path, text.replace("\n", "\r\n").encode("utf-8-sig")) == read(tmp_path, text)
    assert read(tmp_path, text).sources["Tür"].path == tmp_path / "${HOME}.mp4"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("min_scor = 0.5", "s.toml: min_scor: unknown key; did you mean `min_score`"),
        ("[sources.a]\nurll = 'rtsp://x'", "sources.a.urll: unknown key; did you mean `url`"),
        ("[storage]\nkeep_day = 1", "did you mean `keep_days`"),
        ("[sources.a]\nobjects = ['mug']", "sources.a: give either `url` or `path`"),
        ("[sources.a]\nurl = 'x'\nmin_score = 50", "sources.a.min_score: .* 1"),
        ("[sources.a]\nurl = 'x'\nzones.gate = [[0, 0], [640, 0], [0, 480]]", "sources.a.zones.gate.1.0: .*not pixels"),
        ("[sources.a]\nurl = 'x'\nzones.gate = [[0, 0], [1, 1]]", "sources.a.zones.gate: .*at least 3"),
        ("[sources.a]\nurl = 'x'\npassword = '${NO_SUCH_VARIABLE}'", "sources.a.password: .*NO_SUCH_VARIABLE"),
        ("[[sources]]\nurl = 'x'", "sources: write this as a table"),
        ("version = 2", "version"),
        ("data = ''", "data: give a path"),
        ("publish = tcp://x", "not valid TOML: .*line 1"),
        ("workers = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_is_reported_with_its_key(tmp_path, text, complaint):
    with pytest.raises(KeepsightError, match=complaint):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        (["a/v.mp4", "b/v.mp4", "w.mp4"], ["a/v.mp4", "b/v.mp4", "w.mp4"]),
        (["rtsp://h/x?a=b", "door=rtsp://h/y?a=b", "http://h/"], ["camera-1", "door", "camera-2"]),
        (["rtsp://h/", "camera-1=rtsp://g/"], ["camera-2", "camera-1"]),
        (["x=y.mp4", "z=y.mp4", "a/x=y.mp4", "/dev/null"], ["x=y.mp4", "z", "a/x=y.mp4", "camera-1"]),
        (["caf\udce9.mp4"], ["caf?.mp4"]),
    ],
)
def test_sources_are_named(tmp_path, monkeypatch, arguments, names):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x=y.mp4").touch()
    found = list(name_sources(arguments))
    assert len(found) == len(names) and all(map(str.endswith, found, names))
