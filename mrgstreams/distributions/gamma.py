"""The gamma distribution, and those derived from it.

The derivative by a shape parameter is implicit: that of the quantile function at a fixed quantile.
The kernel computes it from the same random bits, in csrc/distributions/gamma_derivatives.h.
"""

from collections.abc import Sequence
from typing import Unpack

from mrgstreams.distributions.calls import size_first
from mrgstreams.distributions.elementwise import Continuous, Redraw
from mrgstreams.distributions.family import Family
from mrgstreams.distributions.request import Options
from mrgstreams.distributions.values import Operand, Size, Value


def _differentiate_gamma(redraw: Redraw, shape: Value, scale: Value) -> Sequence[Value]:
    return redraw(shape, scale, distribution="gamma_by_shape"), redraw(shape, 1)


def _differentiate_loggamma(redraw: Redraw, shape: Value) -> Sequence[Value]:
    return (redraw(shape, distribution="loggamma_by_shape"),)


def _differentiate_chisquare(redraw: Redraw, df: Value) -> Sequence[Value]:
    # The factor 1/2 from shape = df / 2 cancels the scale of 2.
    return (redraw(df / 2, 1, distribution="gamma_by_shape"),)


def _differentiate_beta(redraw: Redraw, a: Value, b: Value) -> Sequence[Value]:
    return redraw(a, b, distribution="beta_by_a"), redraw(a, b, distribution="beta_by_b")


def _differentiate_student_t(
    redraw: Redraw, df: Value, loc: Value, scale: Value
) -> Sequence[Value]:
    return redraw(df, 0, scale, distribution="student_t_by_df"), 1, redraw(df, 0, 1)


GAMMA = Continuous("gamma", _differentiate_gamma)
LOGGAMMA = Continuous("loggamma", _differentiate_loggamma)
CHISQUARE = Continuous("chisquare", _differentiate_chisquare)
BETA = Continuous("beta", _differentiate_beta)
STUDENT_T = Continuous("student_t", _differentiate_student_t)


class GammaFamily[Result](Family[Result]):
    @size_first("shape scale size", note="The second argument of PyTensor's gamma is 1 / scale")
    def gamma(
        self,
        size: Size | None = None,
        *,
        shape: Operand,
        scale: Operand = 1.0,
        **options: Unpack[Options],
    ) -> Result:
        """Draw from the gamma distribution, with mean `shape * scale`.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        shape
            The shape parameter, not the shape of the array. Far below 1, many samples underflow to
            0; `loggamma` avoids that.
        scale
            The reciprocal of the rate.

        Examples
        --------
        >>> Generator(0).gamma(3, shape=2.5, scale=10).round(2)
        array([ 1.12, 20.3 , 10.46])
        """
        return self._draw(GAMMA, size, (shape, scale), options)

    @size_first("shape size")
    def loggamma(
        self, size: Size | None = None, *, shape: Operand, **options: Unpack[Options]
    ) -> Result:
        """Draw the logarithm of a gamma variate of scale 1, which is finite if that underflows.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        shape
            The shape parameter, not the shape of the array.

        Examples
        --------
        >>> Generator(0).loggamma(3, shape=1e-4).round()
        array([-18095.,  -5967.,  -6742.])
        """
        return self._draw(LOGGAMMA, size, (shape,), options)

    @size_first("df size")
    def chisquare(
        self, size: Size | None = None, *, df: Operand, **options: Unpack[Options]
    ) -> Result:
        """Draw from the chi-square distribution: a gamma with shape `df / 2` and scale 2.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        df
            The degrees of freedom, which need not be an integer.

        Examples
        --------
        >>> Generator(0).chisquare(3, df=4).round(2)
        array([0.08, 3.1 , 1.43])
        """
        return self._draw(CHISQUARE, size, (df,), options)

    @size_first("a b size")
    def beta(
        self, size: Size | None = None, *, a: Operand, b: Operand, **options: Unpack[Options]
    ) -> Result:
        """Draw from the beta distribution, with mean `a / (a + b)`. A sample may round to 0 or 1.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        a, b
            The shape parameters, which are positive.

        Examples
        --------
        >>> Generator(0).beta(3, a=2, b=5).round(3)
        array([0.014, 0.238, 0.133])
        """
        return self._draw(BETA, size, (a, b), options)

    @size_first("df loc scale size")
    def student_t(
        self,
        size: Size | None = None,
        *,
        df: Operand,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        **options: Unpack[Options],
    ) -> Result:
        """Draw from Student's t distribution. An overflow saturates at the largest finite value.

        Parameters
        ----------
        size
            The shape of the result. Defaults to the broadcast shape of the parameters.
        df
            The degrees of freedom, which need not be an integer.
        loc
            The median.
        scale
            The factor that multiplies the standard variate.

        Examples
        --------
        >>> Generator(0).student_t(3, df=5).round(3)
        array([-5.726,  0.213,  0.008])
        """
        return self._draw(STUDENT_T, size, (df, loc, scale), options)
