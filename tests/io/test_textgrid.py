import random
from contextlib import suppress

import pytest
from praatio import textgrid

from dtk.core.errors import DtkError
from dtk.io.textgrid import Interval, read_textgrid, write_textgrid

INTERVALS = [Interval(0.5, 1.0, 'say "é" $(x)'), Interval(1.25, 2.0, "=<b> 3 ! no")]


@pytest.fixture
def path(tmp_path):
    write_textgrid(tmp_path / "a.TextGrid", 3.0, {"anna": INTERVALS})
    return tmp_path / "a.TextGrid"


@pytest.mark.parametrize("form", ["short_textgrid", "long_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_every_form_that_praat_saves_is_read(path, form, encoding):
    grid = textgrid.openTextgrid(path, includeEmptyIntervals=True)
    assert [each.label for each in grid.getTier("anna").entries][::2] == ["", "", ""]
    grid.addTier(textgrid.PointTier("beats", [(1.0, "x")], 0, 3), 0)
    grid.save(path, form, True)
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert read_textgrid(path) == [("anna", INTERVALS)]


def test_damage_is_named(path):
    text, rng = path.read_text("utf-8"), random.Random(0)
    path.write_text(text.replace("1.25", "1,25"), "utf-8")
    with pytest.raises(DtkError, match=r"TextGrid:\d+: expected a number such as 1.25, found 1,25"):
        read_textgrid(path)
    for cut in rng.sample(range(len(text) - 5), 100):
        path.write_text(text[:cut], "utf-8")
        with pytest.raises(DtkError, match=r"a\.TextGrid"):
            read_textgrid(path)
        path.write_text(text[:cut] + rng.choice('"9-e ') + text[cut + 1 :], "utf-8")
        with suppress(DtkError):
            read_textgrid(path)
