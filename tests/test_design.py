"""docs/design.md stays true."""

import re
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from dtk.io.codecs import FEATURES, INTS
from dtk.io.tables import read_table, write_table

PAGE = (Path(__file__).parents[1] / "docs/design.md").read_text()


def test_every_dotted_name_exists():
    names = re.findall(r"`((?:infer|criteria|stages|update|families|steps)\.[\w.]+)`", PAGE)
    assert len(names) > 10 and all(resolve_name(f"dtk.{name}") for name in names)


def test_the_example_command_runs(tmp_path):
    scope = vars(import_module("dtk.stages.utterances")) | {"INTS": INTS, "write_table": write_table}
    exec(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[0], scope)
    write_table(f"ark:{tmp_path}/feats", FEATURES, [("a", np.ones((7, 2)))])
    scope["count_frames"](f"ark:{tmp_path}/feats", f"ark:{tmp_path}/counts")
    assert dict(read_table(f"ark:{tmp_path}/counts", INTS))["a"].tolist() == [7]
