from types import SimpleNamespace

from keepsight.tools import progress


def test_the_time_left_leaves_out_a_slow_first_step(monkeypatch, capsys):
    clock = iter([0, 0, 60, 63, 63.5])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with progress.progress_bar() as report:
        for fraction in 0, 0.1, 0.4, 0.5:
            report("Teaching", fraction)
    assert capsys.readouterr().err.splitlines() == ["Teaching: 10%", "Teaching: 40%, 0:00:06 left"]
