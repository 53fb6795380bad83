from keepsight.engine.boxes import iou
from keepsight.tools.demo import scene
from support.pipeline import Run


def test_the_demo_says_that_it_is_synthetic_finds_its_objects_and_ends_in_time(tmp_path, demo_model):
    """`demo_model` compiles the kernels, which would outlast the wait for the demo."""
    with Run(tmp_path, "--seconds", 2, command="demo") as run:
        assert run.wait() == 0
    assert "synthetic" in run.log
    last = run.frames()[-1]
    truths = {truth.label: truth.box for truth in scene.frame_at(last["frame"] / scene.FRAME_RATE)[1]}
    assert sorted(found["label"] for found in last["detections"]) == sorted(scene.LABELS)
    assert all(iou(found["box"], truths[found["label"]]) > 0.5 for found in last["detections"])
