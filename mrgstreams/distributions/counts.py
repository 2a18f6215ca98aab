"""Distributions of the number of successes, trials or events."""

from typing import Unpack

import numpy as np
from numpy.typing import DTypeLike

from mrgstreams.distributions.calls import size_first
from mrgstreams.distributions.elementwise import Elementwise
from mrgstreams.distributions.family import Family
from mrgstreams.distributions.request import Conventions, Options, Request
from mrgstreams.distributions.values import (
    Operand,
    Shape,
    Size,
    Value,
    canonicalize_integers,
    is_symbolic,
)


class _Binomial(Elementwise):
    """Takes the probability of success and, unless it is a Bernoulli, the number of trials."""

    def __call__(
        self,
        size: Shape | None,
        dtype: DTypeLike | None,
        conventions: Conventions,
        *arguments: Value,
    ) -> Request:
        p, *trials = arguments
        n = canonicalize_integers(trials[0], "n") if trials else np.int64(1)
        if conventions.like_theano and conventions.floatX != "float64" and type(p) is float:
            p = _round_as_theano(p, n)
        if trials and not is_symbolic(n) and not n.ndim and n == 1:
            return BERNOULLI(size, dtype, conventions, p)
        return super().__call__(size, dtype, conventions, p, *trials)


def _round_as_theano(p: float, n: Value) -> Value:
    """Round `p` to float32 where `n` is 1, as Theano did. For larger `n` that would add a bias."""
    if not 0 <= p <= 1:
        return p
    is_single_trial = (n > 0) & (n < 2)  # == is not elementwise in a graph
    return is_single_trial * (np.float32(p) - np.float64(p)) + np.float64(p)


BERNOULLI = _Binomial("bernoulli", None)
BINOMIAL = _Binomial("binomial", None)
POISSON = Elementwise("poisson", None)
GEOMETRIC = Elementwise("geometric", None)
NEGATIVE_BINOMIAL = Elementwise("negative_binomial", None)


class CountFamily[Result](Family[Result]):
    @size_first("p size")
    def bernoulli(
        self, size: Size | None = None, *, p: Operand = 0.5, **options: Unpack[Options]
    ) -> Result:
        """Draw ones and zeros, in any numeric or bool dtype; by default int64.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        p
            The probability of a 1.

        Examples
        --------
        >>> Generator(0).bernoulli(8, p=0.3)
        array([1, 0, 1, 0, 1, 0, 0, 1])
        """
        return self._draw(BERNOULLI, size, (p,), options)

    @size_first("n p size")
    def binomial(
        self,
        size: Size | None = None,
        *,
        n: Operand = 1,
        p: Operand = 0.5,
        **options: Unpack[Options],
    ) -> Result:
        """Draw counts of successes, in any numeric or bool dtype that holds them; by default int64.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        n
            The number of trials.
        p
            The probability of success in each trial.

        Examples
        --------
        >>> Generator(0).binomial(8, n=10, p=0.8)
        array([10,  8,  9,  7,  9,  8,  8,  9])
        """
        if type(n) in (int, np.int64) and n == 1:
            return self._draw(BERNOULLI, size, (p,), options)
        return self._draw(BINOMIAL, size, (p, n), options)

    @size_first("lam size")
    def poisson(
        self, size: Size | None = None, *, lam: Operand = 1.0, **options: Unpack[Options]
    ) -> Result:
        """Draw from the Poisson distribution, by default as int64.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        lam
            The mean, from 0 to 9.223372e18.

        Examples
        --------
        >>> Generator(0).poisson(8, lam=3)
        array([8, 3, 5, 2, 4, 3, 2, 5])
        """
        return self._draw(POISSON, size, (lam,), options)

    @size_first("p size")
    def geometric(
        self, size: Size | None = None, *, p: Operand, **options: Unpack[Options]
    ) -> Result:
        """Draw the number of trials up to and including the first success, by default as int64.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        p
            The probability of success in each trial, from 5e-18 to 1.

        Examples
        --------
        >>> Generator(0).geometric(8, p=0.25)
        array([19,  3,  7,  2,  6,  2,  2,  7])
        """
        return self._draw(GEOMETRIC, size, (p,), options)

    @size_first("n p size")
    def negative_binomial(
        self, size: Size | None = None, *, n: Operand, p: Operand, **options: Unpack[Options]
    ) -> Result:
        """Draw the number of failures before the `n`-th success, by default as int64.

        The mean is `n * (1 - p) / p`.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        n
            The number of successes, which is positive and need not be an integer.
        p
            The probability of success in each trial, which is positive.

        Examples
        --------
        >>> Generator(0).negative_binomial(8, n=2.5, p=0.3)
        array([0, 4, 2, 6, 3, 5, 7, 1])
        """
        return self._draw(NEGATIVE_BINOMIAL, size, (n, p), options)
