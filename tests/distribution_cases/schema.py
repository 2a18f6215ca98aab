"""The fields of an entry of the distribution table, and the calls that tests build from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

REALS = ("float64", "float32", "float16", "bfloat16")
INTEGERS = ("int64", "int32", "int16", "int8", "uint8", "uint16", "uint32", "uint64")
NAN, INF = float("nan"), float("inf")


@dataclass(frozen=True)
class Invalid:
    """Changes to a distribution's first case that raise `error`, matching the regex `message`."""

    changes: dict
    message: str
    error: type = ValueError
    at_build_time: bool = True  # a constant raises when the graph is built
    symbolic: bool = True  # a symbolic or Dask value raises when the graph runs


@dataclass(frozen=True, kw_only=True)
class Distribution:
    """An entry that parametrizes every test in tests/distributions/ and the CUDA tests.

        Distribution(
            name="gamma",
            cases=[dict(shape=2.5, scale=3.0), dict(shape=0.4, scale=1.0)],
            edge_cases=[dict(shape=1e-6, scale=1.0), dict(shape=1e12, scale=1.0)],
            reference=lambda shape, scale: stats.gamma(shape, scale=scale),
            gradient="quantile",
            invalid=[Invalid(dict(shape=-1.0), "shape must be at least 0")],
        )

    name: Unique. It is also the method's name, unless `method` is given.
    cases: Ordinary parameter sets, with the same names and shapes, and floats for real numbers.
        Every test uses them, and mixes them in arrays. The first must fit each of `dtypes`.
        A parameter that changes the call (`low=` or not, `cov=` or `chol=`) needs its own entry.
    edge_cases: Both sides of each change of algorithm, and the domain's bounds. They are fitted,
        and those with the shapes of `cases` are mixed with them, but no gradient is compared.
    float64_cases: Edge cases that float32 cannot express.
    fixed: Arguments of every call that are not parameters, such as `truncate=True`.
    reference: Maps a case to the distribution of an element, for `compute_fit_p_value`: a frozen
        SciPy distribution, any object with `cdf` and `sf`, or a dict of outcomes. For a vector
        element, it returns a list of pairs instead: a projection from a sample of shape
        (n, classes) to n numbers, and their distribution. See categorical.py.
    dtypes: The first is the default. The fit covers it, and float32 if continuous.
    core_ndim: For a parameter that is not one number for each element, how many last axes it
        has: `dict(alpha=1)`, `dict(mean=1, cov=2)`.
    scalars: The parameters that cannot differ from element to element. The rest may be arrays.
    gradient: None for none; "quantile" to compare each element's with that of the reference's
        `ppf` and `isf`; or, where there are none, a function from a case to an element's exact
        mean and covariance, whose derivatives the gradient must have on average.
    invalid: Arguments that raise. Each is also tested as one entry of an array, if possible.
    examples: Further complete calls, including the size, on which the interfaces must agree.
    has_size: False if the method has no size for its batch, and takes it from the parameters.
    supports_rows: Whether `rows=` and Dask work. If not, they must raise.
    is_local: Whether an element depends on no other element's parameters.
    """

    name: str
    method: str = ""
    cases: Sequence[dict]
    edge_cases: Sequence[dict] = ()
    float64_cases: Sequence[dict] = ()
    fixed: dict = field(default_factory=dict)
    reference: Callable
    dtypes: Sequence[str] = REALS
    core_ndim: dict = field(default_factory=dict)
    scalars: Sequence[str] = ()
    gradient: str | Callable | None
    invalid: Sequence[Invalid] = ()
    examples: Sequence[dict] = ()
    has_size: bool = True
    supports_rows: bool = True
    is_local: bool = True

    def __post_init__(self):
        object.__setattr__(self, "method", self.method or self.name)

    @property
    def is_continuous(self):
        return self.dtypes[0] == "float64"

    @property
    def array_names(self):
        """The names of the parameters that may differ from element to element."""
        return [name for name in self.cases[0] if name not in self.scalars]

    def get_all_cases(self, dtype=None):
        is_low_precision = dtype in REALS[1:]
        return [*self.cases, *self.edge_cases, *(() if is_low_precision else self.float64_cases)]

    def select_mixable(self, cases):
        """Return the `cases` with the shapes and scalars of the first, which can share arrays."""

        def get_signature(case):
            return {k: v if k in self.scalars else np.shape(v) for k, v in case.items()}

        return [case for case in cases if get_signature(case) == get_signature(self.cases[0])]

    def mix_cases(self, shape, cases=None):
        """Return array parameters of batch shape `shape`, whose elements are shuffled `cases`."""
        cases = self.select_mixable(self.cases) if cases is None else cases
        indices = make_case_indices(shape, len(cases))
        return cases[0] | {
            k: np.array([case[k] for case in cases])[indices] for k in self.array_names
        }

    def broadcast_parameter(self, name, value, shape):
        """Broadcast `value`, one element's parameter `name`, to the batch shape `shape`."""
        core = np.shape(value)[np.ndim(value) - self.core_ndim.get(name, 0) :]
        return np.broadcast_to(value, (*shape, *core))

    def make_call(self, size, parameters=None):
        """Return the call that draws `size` elements. `parameters` defaults to the first case."""
        parameters = self.cases[0] if parameters is None else parameters
        if self.has_size:
            return Call(self, {"size": size, **self.fixed, **parameters})
        shape = size if isinstance(size, tuple) else (size,)
        arrays = {
            name: self.broadcast_parameter(name, parameters[name], shape)
            for name in self.array_names
        }
        return Call(self, self.fixed | parameters | arrays)

    def draw(self, sampler, size, parameters=None, **options):
        return self.make_call(size, parameters)(sampler, **options)


@dataclass(frozen=True)
class Call:
    """A method and its arguments, callable with any sampler."""

    distribution: Distribution
    arguments: dict

    def __call__(self, sampler, **options):
        return getattr(sampler, self.distribution.method)(**self.arguments | options)

    def convert_arrays(self, convert):
        """Return this call with `convert` applied to each array parameter."""
        arrays = {k: convert(np.array(self.arguments[k])) for k in self.distribution.array_names}
        return Call(self.distribution, self.arguments | arrays)


def make_case_indices(shape, count):
    """Return balanced indices below `count`, shuffled so that no period matches a SIMD width."""
    elements = int(np.prod(shape))
    return np.random.RandomState(0).permutation(np.arange(elements) % count).reshape(shape)
