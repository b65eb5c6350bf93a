"""Refuses an option's value, by the name that it has on the command line. None is an option not given."""

import math

from dtk.core.errors import DtkError


def require(holds: object, option: str, demand: str) -> None:
    if not holds:
        raise DtkError(f"--{option.replace('_', '-')} must be {demand}")


def check_finite(**options: float) -> None:
    for name, value in options.items():
        require(math.isfinite(value), name, "finite")


def check_positive(**options: float | None) -> None:
    for name, value in options.items():
        require(value is None or 0 < value < math.inf, name, "finite and above 0")


def check_not_negative(**options: float | None) -> None:
    for name, value in options.items():
        require(value is None or 0 <= value < math.inf, name, "finite and at least 0")


def check_range(least: float, most: float, /, **options: float) -> None:
    for name, value in options.items():
        require(least <= value <= most, name, f"from {least:g} to {most:g}")


def check_letters(allowed: str, /, **options: str) -> None:
    for name, value in options.items():
        require(set(value) <= set(allowed), name, f"a subset of {allowed}, not {value}")


def numbers_in(text: str, option: str) -> list[float]:
    """The finite numbers in a list that commas or spaces separate."""
    try:
        numbers = [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        numbers = []
    require(
        numbers and all(map(math.isfinite, numbers)), option, f"a list of numbers such as 1,2.5, not {text}"
    )
    return numbers
