import re
from pathlib import Path
from pkgutil import resolve_name


def test_every_function_that_the_manual_names_exists():
    page = (Path(__file__).parents[2] / "docs/criteria.md").read_text(encoding="utf-8")
    names = re.findall(r"`(\w+\.[\w.]+)`", page.partition("## From equation to function")[2])
    assert len(names) > 30
    assert all(callable(resolve_name(f"dtk.{name}")) for name in names)
