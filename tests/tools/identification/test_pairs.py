"""The pairs file, as people and spreadsheets write it."""

import pytest

from keepsight.engine import KeepsightError
from keepsight.tools.identification import pairs as pairs_module
from keepsight.tools.identification.pairs import read_pairs

CLEAN = "left,right,same\nin/a.png,in/é b.png,1\nin/a.png,in/c.png,0\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a.png", "é b.png", "c.png"):
        (tmp_path / "in" / name).touch()

    def read(content, labelled=True):
        (tmp_path / "pairs.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        pairs = read_pairs(tmp_path / "pairs.csv", labelled)
        return [(*(path.name for path in pair.paths), pair.same) for pair in pairs]

    return read


FORMS = {
    "clean": CLEAN,
    "BOM and Windows line ends": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "backslashes": CLEAN.replace("/", "\\"),
    "semicolons, announced": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces and capitals": CLEAN.replace(",", " , ").replace("left", "Left").replace("same", "SAME"),
    "quotes": CLEAN.replace("in/a.png", '"in/a.png"').replace("right", ' "right"'),
    "a title, empty rows and a comment": "Vans, left lane\n\n" + CLEAN.replace("1\n", "1\n,,\n\n# more\n"),
    "two files joined": CLEAN.replace("1\n", "1\nleft,right,same\n"),
    "words for answers": CLEAN.replace(",1", ",TRUE").replace(",0", ",no"),
    "decimals": CLEAN.replace(",1", ",1.0").replace(",0", ",0E+00"),
    "other columns and order": ",same,note,right,left\n0,1,,in/é b.png,in/a.png\n1,0,dusk,in/c.png,in/a.png,",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_one(read, form):
    assert read(FORMS[form]) == [("a.png", "é b.png", True), ("a.png", "c.png", False)]


@pytest.mark.parametrize("content", ["left,right\nin/a.png,in/c.png\n", "left,right,same\nin/a.png,in/c.png,?\n"])
def test_comparing_needs_no_answers(read, content):
    assert read(content, labelled=False) == [("a.png", "c.png", None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("c.png", "d.png"), "row 3: there is no image 'in/d.png'"),
        (CLEAN.replace("c.png", "c" * 5000), "row 3: there is no image"),
        (CLEAN.replace(",same", ""), "no column named `same`"),
        (CLEAN.replace("right", "second"), "no column named `right`"),
        ("left\nin/a.png\n", "no column named `right`"),
        (CLEAN.replace("same", "same,left"), "two columns named `left`"),
        (CLEAN.partition("\n")[2], "no columns named `left` and `right`"),
        ("", "no columns named"),
        ("left,right,same\n", "no pairs"),
        (CLEAN.replace(",0", ",1"), "only one class: every pair is same"),
        (CLEAN.replace(",1", ",0"), "only one class: every pair is different"),
        (CLEAN.replace(",0", ",maybe"), "row 3: `same` is 'maybe'"),
        (CLEAN.replace(",0", ""), "row 3 has nothing under `same`"),
        (CLEAN.replace("c.png", "c,d.png"), "row 3 has more cells than the header"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN + '"' + "x" * 200_000, "not valid CSV"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "bytes",
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(KeepsightError, match=message):
        read(content)


def test_too_many_rows_are_refused(read, monkeypatch):
    monkeypatch.setattr(pairs_module, "MOST_ROWS", 1)
    with pytest.raises(KeepsightError, match="more than 1 pairs"):
        read(CLEAN)
