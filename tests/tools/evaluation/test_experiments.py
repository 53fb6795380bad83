import itertools
import json

from keepsight.tools.commands.measuring import Group
from keepsight.tools.demo import scene
from keepsight.tools.evaluation.experiments import results_text, trials
from support import exports
from support.cli import keepsight


def test_every_group_can_be_chosen():
    assert {trial.group for trial in trials()} == set(Group)


def test_experiments_on_a_small_suite(tmp_path):
    exports.coco(tmp_path / "teach", dict(itertools.islice(exports.demo_photos().items(), 1)))
    image, truths = scene.frame_at(0)
    (tmp_path / "test").mkdir()
    exports.save(tmp_path / "test" / "desk.png", image)
    objects = [{"label": truth.label, "box": list(map(float, truth.box))} for truth in truths]
    (tmp_path / "truth.jsonl").write_text(json.dumps({"source": "desk.png", "frame": 0, "objects": objects}))
    (results,) = keepsight("experiments", tmp_path, "--only", "search", "--only", "integration", "--json").records
    assert [row["group"] for row in results] == ["search"] * 3 + ["integration"]
    assert results[0]["whole"] == {"recall": 1, "mAP": 1} and results[0]["first_stage"]["mAP"] > 0.5
    assert "continuous alone" in results_text(results)
