"""Refuses an argument of the wrong kind at the call, and says what to write."""

import reprlib
import sys
from collections.abc import Callable, Mapping
from functools import wraps
from inspect import signature
from numbers import Integral, Real
from os import PathLike
from typing import Any, ParamSpec, TypeVar

Given = ParamSpec("Given")
Returned = TypeVar("Returned")


def _is(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kinds)


def _is_named(value: Any) -> bool:
    return isinstance(value, Mapping) and all(isinstance(name, str) for name in value)


def _is_table(value: Any) -> bool:
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    return isinstance(value, str | PathLike) or bool(pandas and isinstance(value, pandas.DataFrame))


# A parameter's name means the same throughout the API. Each has its test, and what it takes.
_WANTED: dict[str, tuple[Callable[[Any], bool], str]] = {
    name: (test, words)
    for names, test, words in (
        ("blocks", _is(str), 'names, as in run("a", "b"), or run(*names) for a list'),
        ("block concept on sheet backend", _is(str), "one name in quotes"),
        ("name", _is(str, PathLike), "one name in quotes"),
        ("path old new load", _is(str, PathLike), "a file's name or a Path"),
        ("table", _is_table, "a file's name, a Path or a pandas DataFrame"),
        ("text", _is(str), "the lines of a model as a str; for a file, use load(path)"),
        ("set", _is_named, 'a dict of names and values, as in set={"rain": 0.5}'),
        ("decimal", lambda value: isinstance(value, str) and value in (".", ","), '"." or ","'),
        ("jobs case paths top ahead", _is(Integral), "a whole number"),
        ("below within", _is(Real), "a number"),
        ("progress", callable, "a function, which is called as progress(doing, done, total)"),
    )
    for name in names.split()
}


def guarded(function: Callable[Given, Returned]) -> Callable[Given, Returned]:
    shape = signature(function)

    @wraps(function)
    def call(*arguments: Given.args, **options: Given.kwargs) -> Returned:
        try:
            bound = shape.bind(*arguments, **options).arguments
        except TypeError as fault:
            names = ", ".join(name for name in shape.parameters if name != "self")
            raise TypeError(f"{function.__name__}() {fault}; it takes {names}") from None
        for name, given in bound.items():
            parameter = shape.parameters[name]
            if name in _WANTED and given is not parameter.default:
                test, words = _WANTED[name]
                for value in given if parameter.kind is parameter.VAR_POSITIONAL else [given]:
                    if not test(value):
                        raise TypeError(
                            f"{function.__name__}() got {_shown(value)} for {name}, which takes {words}"
                        )
        return function(*arguments, **options)

    return call


def _shown(value: object) -> str:
    plain = isinstance(value, str | Real | list | tuple | dict | None)
    return reprlib.repr(value) if plain else f"a {type(value).__name__}"
