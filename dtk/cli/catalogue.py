"""Finds the commands without importing them.

A command is the function `name` in the file `<group>/name.py`; files that start with `_` are not commands.
"""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).parents[1]
GROUPS = (
    "steps/recordings",
    "steps/systems",
    "stages/data",
    "stages/features",
    "stages/graphs",
    "stages/ml",
    "stages/adaptation",
    "stages/discriminative",
    "stages/decoding",
    "stages/lattices",
    "steps/classification",
    "stages/loglinear",
    "stages/kernels",
    "stages/inspection",
)


def command_files(*groups: str) -> dict[str, Path]:
    """Each command's file, by command name."""
    paths = (path for group in groups or GROUPS for path in sorted((_ROOT / group).glob("[!_]*.py")))
    return {path.stem.replace("_", "-"): path for path in paths}


def load_function(path: Path) -> Any:
    module = ".".join(path.relative_to(_ROOT.parent).with_suffix("").parts)
    return getattr(import_module(module), path.stem)


def group_title(group: str) -> str:
    return ast.get_docstring(ast.parse((_ROOT / group / "__init__.py").read_bytes())) or group


def summary(path: Path) -> str:
    """The first line of a command's docstring."""
    functions = (node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.FunctionDef))
    function = next(node for node in functions if node.name == path.stem)
    return (ast.get_docstring(function) or "").partition("\n")[0]
