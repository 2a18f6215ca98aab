"""The normal distribution and its truncations."""

import math
from collections.abc import Sequence
from typing import Any, Unpack

from mrgstreams.distributions.calls import Arguments, size_first
from mrgstreams.distributions.elementwise import (
    Continuous,
    Redraw,
    differentiate_location_scale,
)
from mrgstreams.distributions.family import Family
from mrgstreams.distributions.request import Options
from mrgstreams.distributions.values import (
    Operand,
    Size,
    Value,
    validate_flag,
)


def _differentiate_bounded_normal(redraw: Redraw, *parameters: Value) -> Sequence[Value]:
    return [
        redraw(*parameters, index, distribution="cut_normal_slope")
        for index in range(len(parameters))
    ]


def _translate_normal(arguments: dict[str, Any]) -> Arguments:
    names = {"loc": "avg", "scale": "std"}
    return {names.get(name, name): value for name, value in arguments.items()}


NORMAL = Continuous("normal", differentiate_location_scale)
TRUNCATED_NORMAL = Continuous("truncated_normal", differentiate_location_scale)  # at 2 std
WIDENED_NORMAL = Continuous("widened_normal", differentiate_location_scale)  # and rescaled
BOUNDED_NORMAL = Continuous("cut_normal", _differentiate_bounded_normal)  # at low and high


class NormalFamily[Result](Family[Result]):
    @size_first("avg std size", allows_lone_integer=True, translate=_translate_normal)
    def normal(
        self,
        size: Size | None = None,
        *,
        avg: Operand = 0.0,
        std: Operand = 1.0,
        low: Operand | None = None,
        high: Operand | None = None,
        truncate: bool = False,
        **options: Unpack[Options],
    ) -> Result:
        """Draw from the normal distribution, optionally truncated.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        avg
            The mean, before truncation.
        std
            The standard deviation, before truncation.
        low, high
            The exclusive bounds at which to truncate, if any. They may be infinite.
        truncate
            Whether to truncate at 2 `std` from `avg`, which gives a standard deviation of 0.88
            `std`.

        Examples
        --------
        >>> Generator(0).normal(3, avg=100, std=15).round(1)
        array([123.3,  97.9, 143.7])
        >>> Generator(0).normal(3, low=5).round(2)
        array([5.  , 5.12, 5.04])
        """
        is_truncated = truncate is not False and validate_flag(truncate, "truncate")
        if low is None and high is None:
            request_builder = TRUNCATED_NORMAL if is_truncated else NORMAL
            return self._draw(request_builder, size, (avg, std), options)
        if is_truncated:
            raise TypeError("truncate=True sets both bounds; omit it, or omit low and high")
        bounds = -math.inf if low is None else low, math.inf if high is None else high
        return self._draw(BOUNDED_NORMAL, size, (avg, std, *bounds), options)

    @size_first()
    def truncated_normal(
        self,
        size: Size | None = None,
        *,
        avg: Operand = 0.0,
        std: Operand = 1.0,
        **options: Unpack[Options],
    ) -> Result:
        """Draw from a normal that is truncated at 2 standard deviations, and rescaled to `std`.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        avg
            The mean.
        std
            The standard deviation of the result.

        Examples
        --------
        >>> Generator(0).truncated_normal(3, std=0.1).round(3)
        array([-0.219, -0.01 , -0.101])
        """
        return self._draw(WIDENED_NORMAL, size, (avg, std), options)
