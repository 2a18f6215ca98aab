"""The methods that every interface has."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mrgstreams.distributions.continuous import ContinuousFamily
from mrgstreams.distributions.counts import CountFamily
from mrgstreams.distributions.gamma import GammaFamily
from mrgstreams.distributions.normal import NormalFamily
from mrgstreams.distributions.request import validate_options
from mrgstreams.distributions.selection import SelectionFamily
from mrgstreams.distributions.uniform import UniformFamily
from mrgstreams.distributions.vectors import VectorFamily

# For methods of NumPy or PyTensor that have another name here.
_EQUIVALENT_CALLS = {
    "random": "uniform(size)",
    "standard_normal": "normal(size)",
    "standard_exponential": "exponential(size=size)",
    "standard_cauchy": "cauchy(size)",
    "standard_gamma": "gamma(size, shape=shape)",
    "standard_t": "student_t(size, df=df)",
    "t": "student_t(size, df=df)",
    "shuffle": "x = x[permutation(n=len(x))], which reorders axis 0",
    "permuted": "shuffle_row_elements(x), which shuffles each row along the last axis",
    "spawn": "split(n)",
}


class Sampler[Result](
    UniformFamily[Result],
    NormalFamily[Result],
    ContinuousFamily[Result],
    GammaFamily[Result],
    VectorFamily[Result],
    CountFamily[Result],
    SelectionFamily[Result],
):
    """Every distribution.

    Each method takes `size` first, and its parameters and `Options` by name. `size` is an int or a
    sequence of ints, which may be symbolic in a graph. It defaults to the broadcast shape of the
    parameters.
    """

    def _validate_options(self, options: Mapping[str, Any], *accepted: str) -> None:
        validate_options(options, type(self).__name__, *accepted)

    if not TYPE_CHECKING:  # so that a type checker still reports a misspelled name

        def __getattr__(self, name: str) -> Any:
            hint = f"; write {_EQUIVALENT_CALLS[name]}" if name in _EQUIVALENT_CALLS else ""
            message = f"{type(self).__name__!r} object has no attribute {name!r}{hint}"
            raise AttributeError(message, name=name, obj=self)
