"""Turns a stage or step function into a click command with Kaldi's option syntax."""

import inspect
import math
import re
from collections.abc import Callable
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click

from dtk.core.errors import DtkError
from dtk.core.options import Option, keyword_defaults, option_text, options_of, with_options
from dtk.core.shard import Shard


class FunctionCommand(click.Command):
    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._function = function
        self._defaults = keyword_defaults(function)
        self._options = {option.flag: option for option in options_of(function, self._defaults)}
        parameters = inspect.signature(function, eval_str=True).parameters.values()
        self._arguments = [_argument(each) for each in parameters if each.kind is not each.KEYWORD_ONLY]
        config = click.Option(
            ["--config"], metavar="FILE", expose_value=False, help="Read options from a file, one a line."
        )
        # Indented paragraphs are examples, which click must not rewrap.
        text = re.sub(r"\n\n(?=    )", "\n\n\b\n", inspect.getdoc(function) or "")
        options = [_click_option(option) for option in self._options.values()]
        super().__init__(name, params=[*self._arguments, *options, config], callback=self._call, help=text)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """As in Kaldi, the command line overrides option files, and a bare boolean option means true."""
        end = args.index("--") if "--" in args else len(args)
        typed, from_files = [], []
        words = iter(args[:end])
        for word in words:
            flag, equals, value = word.partition("=")
            if flag == "--config":
                if path := value if equals else next(words, ""):
                    from_files += self._read_config(Path(path), ctx)
            elif flag in ("--verbose", "--print-args", "--word-symbol-table"):
                raise click.UsageError(f"leave out {flag}: it only changes Kaldi's log, and dtk lacks it")
            else:
                typed.append(self._normalised(word))
        return super().parse_args(ctx, from_files + typed + args[end:])

    def _normalised(self, word: str) -> str:
        if not word.startswith("--"):
            return word
        flag, equals, value = word.partition("=")
        flag = flag.replace("_", "-")
        if not equals and flag in self._options and _plain_type(self._options[flag].kind) is bool:
            return f"{flag}=true"
        return flag + equals + value

    def _read_config(self, path: Path, ctx: click.Context) -> list[str]:
        from dtk.io.text import option_lines

        words = []
        for number, flag, given in option_lines(path):
            word = self._normalised(flag if given is None else f"{flag}={given}")
            value = word.partition("=")[2]
            if flag not in self._options:
                raise DtkError(f"{path}:{number}: {flag} is not an option of {self.name}")
            try:
                _click_type(self._options[flag].kind).convert(value, None, ctx)
            except click.BadParameter as error:
                raise DtkError(f"{path}:{number}: {flag}: {error.message}") from None
            words.append(word)
        return words

    def _call(self, **values: Any) -> None:
        arguments: list[Any] = []
        for argument in self._arguments:
            value = values.pop(str(argument.name))
            arguments += value if argument.nargs == -1 else [value]
        self._function(*arguments, **with_options(self._defaults, values))


def _argument(parameter: inspect.Parameter) -> click.Argument:
    kind = _click_type(parameter.annotation)
    if parameter.kind is parameter.VAR_POSITIONAL:
        return click.Argument([parameter.name], type=kind, nargs=-1, required=True)
    if parameter.default is parameter.empty:
        return click.Argument([parameter.name], type=kind)
    return click.Argument([parameter.name], type=kind, required=False, default=parameter.default)


def _click_option(option: Option) -> click.Option:
    kind = _plain_type(option.kind)
    shown = "" if option.value in (None, "") else f"  [default: {option_text(option.value)}]"
    return click.Option(
        [option.flag, option.name],
        type=_click_type(kind),
        default=None if option.value is None else option_text(option.value),
        metavar={bool: "true|false", int: "INTEGER", float: "FLOAT", Shard: "I/N"}.get(kind),
        help=option.help + shown,
    )


def _plain_type(kind: Any) -> Any:
    """`X` for `X | None`, and the first choice of any other union."""
    if get_origin(kind) in (Union, UnionType):
        return next(choice for choice in get_args(kind) if choice is not NoneType)
    return kind


def _click_type(kind: Any) -> click.ParamType:
    kind = _plain_type(kind)
    if get_origin(kind) is Literal:
        return click.Choice(get_args(kind))
    special = {Path: click.Path(path_type=Path), Shard: Shard.parse, int: _integer, float: _number}
    return click.types.convert_type(special.get(kind, kind))


def _number(text: str) -> float:
    try:
        if not math.isnan(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a number")


def _integer(text: str) -> int:
    if not (re.fullmatch(r"[-+]?\d{1,10}", text.strip()) and abs(int(text)) < 2**31):
        raise ValueError(f"{text!r} is not a 32-bit integer")
    return int(text)
