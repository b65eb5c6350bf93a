"""Reads a command's options from its function's signature.

Positional parameters are the command's arguments. A keyword-only parameter is an option, written
`name: Annotated[type, "help"] = default`, or a frozen dataclass of such options.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Annotated, Any, get_args, get_origin, get_type_hints


@dataclass(frozen=True)
class Option:
    name: str
    kind: Any
    help: str
    value: Any

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


def keyword_defaults(function: Callable[..., Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}


def options_of(owner: Any, values: Mapping[str, Any]) -> Iterator[Option]:
    """The options behind these keyword values of a function or dataclass, with option sets flattened."""
    hints = get_type_hints(owner, include_extras=True)
    for name, value in values.items():
        if get_origin(hints[name]) is Annotated:
            kind, text = get_args(hints[name])
            yield Option(name, kind, text, value)
        else:
            yield from options_of(type(value), _members(value))


def with_options(values: Mapping[str, Any], chosen: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword values with flat options put in their places: the inverse of `options_of`."""

    def updated(name: str, value: Any) -> Any:
        if name in chosen or not is_dataclass(value) or isinstance(value, type):
            return chosen.get(name, value)
        return replace(value, **with_options(_members(value), chosen))

    return {name: updated(name, value) for name, value in values.items()}


def option_text(value: Any) -> str:
    """A value as the command line spells it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def command_line(function: Callable[..., Any], *arguments: object, **keywords: Any) -> list[str]:
    """The words after `dtk` that make the same call."""
    options = (option for option in options_of(function, keywords) if option.value is not None)
    flags = [f"{option.flag}={option_text(option.value)}" for option in options]
    return [function.__name__.replace("_", "-"), *flags, "--", *map(str, arguments)]


def _members(option_set: Any) -> dict[str, Any]:
    return {field.name: getattr(option_set, field.name) for field in fields(option_set)}
