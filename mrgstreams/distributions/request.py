"""One draw in the kernel's terms, which any interface can execute."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypedDict

from numpy.typing import DTypeLike

from mrgstreams.distributions.values import (
    Operand,
    Shape,
    Value,
    canonicalize_size,
    get_shape,
    get_static_lengths,
    get_static_shape,
    is_symbolic,
)
from mrgstreams.engine import kernel
from mrgstreams.engine.integers import validate_integer
from mrgstreams.engine.kernel import Spec
from mrgstreams.engine.state import validate_nstreams


class Options(TypedDict, total=False):
    """The keyword arguments that every method accepts. `OPTIONS_DOCSTRING` describes them."""

    dtype: DTypeLike | None
    out: Any
    rows: Operand | None
    ndim: int | None
    nstreams: int | None
    target: str | None
    name: str | None
    chunks: Any


OPTIONS_DOCSTRING = """\
Other Parameters
----------------
dtype
    The type of the result. A continuous draw defaults to float64, or to floatX in a graph.
out
    `Generator` only: an array to fill, which also supplies the default `dtype` and `size`.
rows
    Indices along the first axis. Returns `draw[rows]` at the cost of those rows. Not with Dask.
ndim
    The length of a symbolic size vector.
nstreams
    The number of substreams that the draw interleaves. It changes the numbers.
target
    "cpu", "cuda" or "cuda:<index>", to override the device of the interface.
name
    The name of the symbolic variable, or the prefix of the name of the Dask array.
chunks
    `dask.Generator` only: the chunks of the result.
"""

_COMMON_OPTIONS = frozenset(("dtype", "ndim", "nstreams", "target"))
_OPTION_HINTS = {
    "out": "; only mrgstreams.Generator fills arrays",
    "chunks": "; only mrgstreams.dask.Generator makes chunks",
    "name": "; only symbolic variables and Dask arrays have names",
    **dict.fromkeys(["loc", "mean", "mu"], "; the mean of a normal is avg"),
    **dict.fromkeys(["scale", "stddev", "sigma"], "; the standard deviation of a normal is std"),
    "shape": "; the shape is size",
    "rate": "; pass scale=1 / rate",
    "endpoint": "; random_integers includes high",
}


def validate_options(options: Mapping[str, Any], interface: str, *accepted: str) -> None:
    """Raise TypeError for a name in `options` that is neither common nor in `accepted`."""
    for name in options:
        if name not in _COMMON_OPTIONS and name not in accepted:
            raise TypeError(
                f"this draw of {interface} takes no argument {name!r}{_OPTION_HINTS.get(name, '')}"
            )


class Conventions(NamedTuple):
    """The settings that an interface applies to all of its draws."""

    floatX: str = "float64"  # the dtype of a continuous draw, unless a parameter is wider
    like_theano: bool = False

    def create_spec(self, distribution: str, dtype: str, batch_ndim: int = 0) -> Spec:
        return Spec(distribution, dtype, self.floatX if self.like_theano else None, batch_ndim)


class Request(NamedTuple):
    spec: Spec
    size: Shape
    parameters: tuple[Value, ...] = ()  # in the kernel's order, as int64, float32 or float64
    rows: Value = None  # the selected rows; `parameters` are already indexed by them
    population: Value = None  # if present, the kernel draws indices into its first axis,
    is_flat: bool = False  # or, if this is set, into its flattened elements

    @property
    def items(self) -> Value:
        """The array that the kernel's output indexes."""
        return self.population.ravel() if self.is_flat else self.population

    @property
    def shape(self) -> Shape:
        """The shape of the kernel's output."""
        return self.size if self.rows is None else get_shape(self.rows) + self.size[1:]

    def check(self) -> int | None:
        """Raise any error that the static parts of the request guarantee at run time.

        Returns the number of words that the draw consumes, or None if that is symbolic.
        """
        rows = None if self.rows is None else _get_value_or_shape(self.rows)
        parameters = tuple(map(_get_value_or_shape, self.parameters))
        size = get_static_lengths(self.size)
        return kernel.check(kernel.pack(self.spec), None, size, parameters, rows)


def _get_value_or_shape(value: Value) -> Any:
    return get_static_lengths(get_static_shape(value)) if is_symbolic(value) else value


type RequestBuilder = Callable[..., Request]


def build_request(
    request_builder: RequestBuilder,
    conventions: Conventions,
    size: Any,
    arguments: tuple[Any, ...],
    options: Options,
) -> Request:
    """Call `request_builder` with a canonical `size`, and apply `ndim`, `dtype` and `nstreams`."""
    shape = None if size is None else canonicalize_size(size)
    ndim, nstreams = options.get("ndim"), options.get("nstreams")
    if ndim is not None and shape is not None and validate_integer(ndim, "ndim") != len(shape):
        raise ValueError(f"ndim is {ndim}, but size has {len(shape)} dimensions")
    request = request_builder(shape, options.get("dtype"), conventions, *arguments)
    if nstreams is None:
        return request
    return request._replace(spec=request.spec._replace(nstreams=validate_nstreams(nstreams)))
