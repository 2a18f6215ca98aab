"""`theano.configparser.AddConfigVar`, by which a library declares flags of its own."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from mrgstreams.compat.configuration import config

__all__ = ["AddConfigVar", "BoolParam", "EnumStr", "FloatParam", "IntParam", "StrParam"]


class _Parameter(NamedTuple):
    parse: Callable[[Any], Any]
    default: Any
    is_valid: Callable[[Any], bool] | None = None
    allow_override: bool = True  # has no effect


def _parse_bool(value: object) -> bool:
    if str(value) not in ("True", "true", "1", "False", "false", "0"):
        raise ValueError(f"a boolean flag must be True or False, got {value!r}")
    return str(value) in ("True", "true", "1")


BoolParam = partial(_Parameter, _parse_bool)
FloatParam = partial(_Parameter, float)
IntParam = partial(_Parameter, int)
StrParam = partial(_Parameter, str)


def EnumStr(default: str, *options: str, **keywords: Any) -> _Parameter:
    return _Parameter(str, default, (default, *options).__contains__)


def AddConfigVar(name: str, doc: str, configparam: _Parameter, **options: Any) -> None:
    """Set `config.<name>` to its parsed value in the user's flags, or else to its default."""
    default = configparam.default() if callable(configparam.default) else configparam.default
    value = configparam.parse(getattr(config, name, default))
    if configparam.is_valid and not configparam.is_valid(value):
        raise ValueError(f"{value!r} is not a valid value for the flag {name} ({doc})")
    setattr(config, name, value)
