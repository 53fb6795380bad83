import csv
import io
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from keepsight.tools.finding.pieces import Piece, Recording
from keepsight.tools.finding.rows import Rows
from keepsight.tools.table import csv_line


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\uff1d1+1"])
def test_text_is_never_a_formula(text):
    line = csv_line([text, 'a=b, "c"', -1.5, None])
    assert list(csv.reader(io.StringIO(line, newline=""))) == [[f"'{text}", 'a=b, "c"', "-1.5", ""]]


def test_find_guards_labels_and_paths_in_csv_alone(tmp_path, capsys):
    path = Path("@door.mp4")
    recording = Recording(path, 1, None, (Piece(path, 0, 1, "key", 1),))
    seen = SimpleNamespace(label="=1+1", start=0, end=1, score=0.9, best_time=0, box=(1, 2, 3, 4), thumbnail=b"")
    Rows(tmp_path, as_json=False).write(recording, seen)
    (row,) = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert (row["path"], row["label"]) == ("'@door.mp4", "'=1+1")
    Rows(tmp_path, as_json=True).write(recording, seen)
    assert json.loads(capsys.readouterr().out)["label"] == "=1+1"
