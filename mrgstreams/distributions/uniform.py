"""Uniform reals, integers and bits."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

from mrgstreams.distributions.calls import Arguments, size_first
from mrgstreams.distributions.elementwise import (
    Continuous,
    Elementwise,
    Redraw,
)
from mrgstreams.distributions.family import Family
from mrgstreams.distributions.request import Options
from mrgstreams.distributions.values import (
    INTEGERS,
    Operand,
    Size,
    Value,
)


def _differentiate_uniform(redraw: Redraw, low: Value, high: Value) -> Sequence[Value]:
    unit = redraw(0, 1)
    return 1 - unit, unit


def _translate_bounds(default_low: int, arguments: dict[str, Any]) -> Arguments:
    """NumPy reads a lone `low` as the upper bound."""
    if arguments.get("high") is None:
        return arguments | {"low": default_low, "high": arguments["low"]}
    return arguments


UNIFORM = Continuous("uniform", _differentiate_uniform)
INTEGERS_BELOW = Elementwise("integers", None, ("bool", *INTEGERS))
INTEGERS_UP_TO = Elementwise("random_integers", None, ("bool", *INTEGERS))
BITS = Elementwise("bits", None, INTEGERS, "uint32")


class UniformFamily[Result](Family[Result]):
    @size_first("low high size", allows_lone_integer=True)
    def uniform(
        self,
        size: Size | None = None,
        *,
        low: Operand = 0.0,
        high: Operand = 1.0,
        **options: Unpack[Options],
    ) -> Result:
        """Draw from the uniform distribution on the open interval from `low` to `high`.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        low, high
            The bounds, which are excluded even after rounding. The result is `low` only if no value
            of the dtype lies between them.

        Examples
        --------
        >>> Generator(0).uniform(3, low=-1, high=1).round(3)
        array([-0.991, -0.075, -0.656])
        """
        return self._draw(UNIFORM, size, (low, high), options)

    @size_first("low high size dtype", translate=partial(_translate_bounds, 0))
    def integers(
        self,
        size: Size | None = None,
        *,
        low: Operand | None = None,
        high: Operand | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Draw integers from `low` inclusive to `high` exclusive, by default as int64.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        low
            The minimum, by default 0. Without `high` it is the upper bound, as in NumPy.
        high
            One more than the maximum.

        Examples
        --------
        >>> Generator(0).integers(5, low=1, high=7)
        array([1, 3, 2, 5, 2])
        """
        if high is None:
            if low is None:
                raise TypeError("integers needs a bound: integers(size, low=..., high=...)")
            low, high = None, low
        low = 0 if low is None else low
        if type(high) is int and high >= 2**63:  # which int64 cannot hold
            return self.random_integers(size=size, low=low, high=high - 1, **options)
        return self._draw(INTEGERS_BELOW, size, (low, high), options)

    @size_first("low high size", translate=partial(_translate_bounds, 1))
    def random_integers(
        self,
        size: Size | None = None,
        *,
        low: Operand = 0,
        high: Operand = 1,
        **options: Unpack[Options],
    ) -> Result:
        """Draw integers from `low` to `high`, both inclusive, by default as int64.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        low
            The minimum.
        high
            The maximum.

        Examples
        --------
        >>> Generator(0).random_integers(5, low=1, high=6)
        array([1, 3, 2, 5, 2])
        """
        if type(high) is int and high >= 2**63:
            raise ValueError(
                f"high must fit in int64, but the draw reaches {high}; bits() covers all of uint64"
            )
        return self._draw(INTEGERS_UP_TO, size, (low, high), options)

    @size_first()
    def bits(self, size: Size | None = None, **options: Unpack[Options]) -> Result:
        """Draw integers over the full range of `dtype`, by default uint32.

        A 64-bit value is two successive 32-bit values, the low one first.

        Parameters
        ----------
        size
            The shape of the result.

        Examples
        --------
        >>> Generator(0).bits(4, dtype="uint8")
        array([152,  61, 139, 217], dtype=uint8)
        """
        return self._draw(BITS, size, (), options)
