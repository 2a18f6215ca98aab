"""The continuous distributions whose quantile function has a closed form, and the lognormal."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from mrgstreams.distributions.calls import size_first
from mrgstreams.distributions.elementwise import Continuous, Redraw, differentiate_location_scale
from mrgstreams.distributions.family import Family
from mrgstreams.distributions.request import Options
from mrgstreams.distributions.values import Operand, Size, Value


def _differentiate_exponential(redraw: Redraw, scale: Value) -> Sequence[Value]:
    return (redraw(1),)


def _differentiate_weibull(redraw: Redraw, a: Value, scale: Value) -> Sequence[Value]:
    # A sample is scale * exp(-g / a), where g is the Gumbel variate of the same random bits.
    return redraw(a, scale) * redraw(0, 1, distribution="gumbel") / a / a, redraw(a, 1)


def _differentiate_lognormal(redraw: Redraw, mean: Value, sigma: Value) -> Sequence[Value]:
    sample = redraw(mean, sigma)
    return sample, sample * np.log(redraw(0, 1))


EXPONENTIAL = Continuous("exponential", _differentiate_exponential)
WEIBULL = Continuous("weibull", _differentiate_weibull)
LOGNORMAL = Continuous("lognormal", _differentiate_lognormal)
LAPLACE = Continuous("laplace", differentiate_location_scale)
LOGISTIC = Continuous("logistic", differentiate_location_scale)
GUMBEL = Continuous("gumbel", differentiate_location_scale)
CAUCHY = Continuous("cauchy", differentiate_location_scale)


class ContinuousFamily[Result](Family[Result]):
    @size_first("scale size")
    def exponential(
        self, size: Size | None = None, *, scale: Operand = 1.0, **options: Unpack[Options]
    ) -> Result:
        """Draw from the exponential distribution, with density `exp(-x / scale) / scale`.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        scale
            The mean, which is the reciprocal of the rate.

        Examples
        --------
        >>> Generator(0).exponential(3, scale=10).round(2)
        array([54.46,  7.71, 17.59])
        """
        return self._draw(EXPONENTIAL, size, (scale,), options)

    @size_first("a size")
    def weibull(
        self,
        size: Size | None = None,
        *,
        a: Operand,
        scale: Operand = 1.0,
        **options: Unpack[Options],
    ) -> Result:
        """Draw from the Weibull distribution, with survival function `exp(-(x / scale) ** a)`.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        a
            The shape parameter. Above 1, the hazard increases with `x`.
        scale
            The scale parameter, which is the 63.2nd percentile.

        Examples
        --------
        >>> Generator(0).weibull(3, a=1.5, scale=10).round(2)
        array([30.96,  8.41, 14.57])
        """
        return self._draw(WEIBULL, size, (a, scale), options)

    @size_first("mean sigma size", allows_lone_integer=True)
    def lognormal(
        self,
        size: Size | None = None,
        *,
        mean: Operand = 0.0,
        sigma: Operand = 1.0,
        **options: Unpack[Options],
    ) -> Result:
        """Draw from the lognormal distribution.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        mean
            The mean of the logarithm.
        sigma
            The standard deviation of the logarithm.

        Examples
        --------
        >>> Generator(0).lognormal((3,), sigma=0.5).round(3)
        array([2.172, 0.934, 4.292])
        """
        return self._draw(LOGNORMAL, size, (mean, sigma), options)

    @size_first("loc scale size", allows_lone_integer=True)
    def laplace(
        self,
        size: Size | None = None,
        *,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        **options: Unpack[Options],
    ) -> Result:
        """Draw from the Laplace distribution, with density `exp(-|x - loc| / scale) / 2 / scale`.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        loc
            The mean.
        scale
            The mean absolute deviation.

        Examples
        --------
        >>> Generator(0).laplace((3,), scale=2).round(3)
        array([-9.507, -0.156, -2.133])
        """
        return self._draw(LAPLACE, size, (loc, scale), options)

    @size_first("loc scale size", allows_lone_integer=True)
    def logistic(
        self,
        size: Size | None = None,
        *,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        **options: Unpack[Options],
    ) -> Result:
        """Draw from the logistic distribution, with CDF `sigmoid((x - loc) / scale)`.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        loc
            The mean.
        scale
            The standard deviation divided by 1.814.

        Examples
        --------
        >>> Generator(0).logistic(3, loc=5).round(3)
        array([-0.442,  4.85 ,  3.429])
        """
        return self._draw(LOGISTIC, size, (loc, scale), options)

    @size_first("loc scale size", allows_lone_integer=True)
    def gumbel(
        self,
        size: Size | None = None,
        *,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        **options: Unpack[Options],
    ) -> Result:
        """Draw from the Gumbel distribution of maxima, with CDF `exp(-exp((loc - x) / scale))`.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        loc
            The mode.
        scale
            The standard deviation divided by 1.283.

        Examples
        --------
        >>> Generator(0).gumbel(loc=[0.0, 1.0, 2.0]).round(3)
        array([-1.695,  1.26 ,  1.435])
        """
        return self._draw(GUMBEL, size, (loc, scale), options)

    @size_first("loc scale size", allows_lone_integer=True)
    def cauchy(
        self,
        size: Size | None = None,
        *,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        **options: Unpack[Options],
    ) -> Result:
        """Draw from the Cauchy distribution, which has no mean.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        loc
            The median.
        scale
            Half the interquartile range.

        Examples
        --------
        >>> Generator(0).cauchy(3).round(3)
        array([-73.819,  -0.118,  -1.665])
        """
        return self._draw(CAUCHY, size, (loc, scale), options)
