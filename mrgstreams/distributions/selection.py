"""Categorical draws, choices of items, and permutations."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike

from mrgstreams.distributions.calls import (
    Arguments,
    could_have_length,
    infer_static_shape,
    is_integer,
    is_shape,
    size_first,
)
from mrgstreams.distributions.family import Family
from mrgstreams.distributions.request import Conventions, Options, Request
from mrgstreams.distributions.uniform import INTEGERS_BELOW
from mrgstreams.distributions.values import (
    INTEGERS,
    NUMBERS,
    Operand,
    Shape,
    Size,
    Value,
    canonicalize_array,
    canonicalize_count,
    canonicalize_dtype,
    canonicalize_integers,
    canonicalize_numbers,
    canonicalize_reals,
    canonicalize_size,
    get_broadcast_shape,
    get_shape,
    is_symbolic,
    validate_flag,
)
from mrgstreams.engine.kernel import Spec


def build_multinomial(
    size: Shape | None, dtype: DTypeLike | None, conventions: Conventions, n: Value, pvals: Value
) -> Request:
    weights, conventions = _canonicalize_weights(pvals, "pvals", conventions)
    trials = canonicalize_integers(n, "n")
    batch = _broadcast_batch_shapes(weights, trials) if size is None else size
    output_dtype = canonicalize_dtype(dtype, NUMBERS, "int64")
    spec = conventions.create_spec("counts", output_dtype, len(batch))
    return Request(spec, canonicalize_size(batch + get_shape(weights)[-1:]), (weights, trials))


def _broadcast_batch_shapes(weights: Value, trials: Value) -> Shape:
    if not trials.ndim:
        return get_shape(weights)[:-1]
    return get_broadcast_shape(weights[..., :1], trials[..., None])[:-1]


def build_multinomial_wo_replacement(
    size: Shape | None, dtype: DTypeLike | None, conventions: Conventions, n: Value, pvals: Value
) -> Request:
    weights, conventions = _canonicalize_weights(pvals, "pvals", conventions)
    batch = get_shape(weights)[:-1] if size is None else size
    output_dtype = canonicalize_dtype(dtype, NUMBERS, "int64")
    spec = conventions.create_spec("distinct_picks", output_dtype, len(batch))
    return Request(spec, canonicalize_size((*batch, canonicalize_count(n, "n"))), (weights,))


def build_categorical(
    size: None, dtype: DTypeLike | None, conventions: Conventions, logits: Value, num_samples: Value
) -> Request:
    logits, _ = _canonicalize_weights(logits, "logits", conventions)
    output_dtype = canonicalize_dtype(dtype, INTEGERS, "int64")
    spec = Spec("logit_picks", output_dtype, batch_ndim=logits.ndim - 1)
    sample_count = canonicalize_count(num_samples, "num_samples")
    return Request(spec, canonicalize_size((*get_shape(logits)[:-1], sample_count)), (logits,))


def build_choice(
    size: Shape | None,
    dtype: DTypeLike | None,
    conventions: Conventions,
    a: Value,
    replace: bool,
    p: Value,
) -> Request:
    if a is None and p is None:
        raise TypeError("choice needs a, the items or their number, or p, their probabilities")
    size, items = size or (), None
    item_count: tuple[Value, ...] = ()  # the kernel's last parameter, which is optional with p
    if a is not None:
        a = a if type(a) is int else canonicalize_array(a, "a")
        if type(a) is not int and a.ndim:
            if dtype is not None and not np.can_cast(a.dtype, dtype):
                raise TypeError(f"dtype {dtype} cannot hold the {a.dtype} items of a; omit dtype")
            items, dtype = a if dtype is None else a.astype(dtype), None
        length = canonicalize_count(a, "a") if items is None else get_shape(a)[0]
        item_count = (canonicalize_integers(length, "a"),)
    if p is not None:
        p, conventions = _canonicalize_weights(p, "p", conventions)
        distribution = "picks" if replace else "distinct_picks"
        output_dtype = canonicalize_dtype(dtype, NUMBERS, "int64")
        spec = conventions.create_spec(distribution, output_dtype, p.ndim - 1)
        shape = canonicalize_size(get_shape(p)[:-1] + size)
        return Request(spec, shape, (p, *item_count), population=items)
    output_dtype = canonicalize_dtype(dtype, INTEGERS, "int64")
    if not replace:
        return Request(Spec("sample", output_dtype), size, item_count, population=items)
    if not is_symbolic(item_count[0]) and not item_count[0] and 0 not in size:
        raise ValueError("a has no items to choose from")
    spec = conventions.create_spec(INTEGERS_BELOW.distribution, output_dtype)
    return Request(spec, size, (canonicalize_integers(0, "low"), *item_count), population=items)


def build_permutation(
    size: Shape | None, dtype: DTypeLike | None, conventions: Conventions, n: Value
) -> Request:
    shape = canonicalize_size((*(size or ()), canonicalize_count(n, "n")))
    output_dtype = canonicalize_dtype(dtype, INTEGERS, "int64")
    return Request(Spec("permutation", output_dtype, batch_ndim=len(shape) - 1), shape)


def build_row_shuffle(
    size: None, dtype: DTypeLike | None, conventions: Conventions, x: Value
) -> Request:
    x = canonicalize_array(x, "x")
    if dtype is not None and np.dtype(dtype) != x.dtype:
        raise TypeError(f"shuffle_row_elements keeps the dtype of x, {x.dtype}; not {dtype}")
    if not x.ndim:
        raise ValueError("x needs at least one dimension to shuffle along")
    spec = Spec("flat_permutation", "int64", batch_ndim=x.ndim - 1)
    return Request(spec, get_shape(x), population=x, is_flat=True)


def _canonicalize_weights(
    value: Value, name: str, conventions: Conventions
) -> tuple[Value, Conventions]:
    """Return the weights and their conventions: Theano's apply only to floating-point weights."""
    if value is None:
        raise TypeError(f"{name} is required; pass it by name, as {name}=...")
    numbers = canonicalize_numbers(value, name)
    if not numbers.ndim:
        raise ValueError(f"{name} needs a last axis, with one entry for each class")
    if np.dtype(numbers.dtype).kind != "f":
        conventions = Conventions(conventions.floatX)
    return canonicalize_reals(numbers, name), conventions


def _could_be_items(first: Any, keywords: Arguments) -> bool:
    """Whether `first` could be NumPy's `a`, which has one item for each entry of a vector `p`."""
    p = keywords.get("p")
    if p is None:
        return True
    if type(first) is int and type(p) is np.ndarray:  # the common call, which should be fast
        return p.shape == (first,)
    weights_shape = infer_static_shape(p)
    if len(weights_shape) != 1:
        return False
    if is_shape(first, keywords):
        return could_have_length(first, weights_shape[0])
    if weights_shape[0] is None or is_symbolic(first):
        return True
    return weights_shape == ((first,) if is_integer(first) else infer_static_shape(first)[:1])


def _translate_choice(arguments: dict[str, Any]) -> Arguments:
    """Add NumPy's default size, since the default here is 1."""
    return arguments if "size" in arguments else arguments | {"size": ()}


def _translate_permutation(arguments: dict[str, Any]) -> Arguments | str:
    return arguments if is_integer(arguments["n"]) else "x[permutation(n=x.shape[0])]"


class SelectionFamily[Result](Family[Result]):
    @size_first("n pvals size")
    def multinomial(
        self,
        size: Size | None = None,
        *,
        n: Operand = 1,
        pvals: Operand | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Draw the count of each class in `n` categorical trials, by default as int64.

        Parameters
        ----------
        size
            The shape of the result without its last axis. Defaults to the batch shape of the
            parameters.
        n
            The number of trials, for all rows or for each row.
        pvals
            The weights, with the classes along the last axis.

        Examples
        --------
        >>> Generator(0).multinomial(n=10, pvals=[0.2, 0.3, 0.5])
        array([3, 2, 5])
        """
        return self._draw(build_multinomial, size, (n, pvals), options)

    @size_first("n pvals size")
    def multinomial_wo_replacement(
        self,
        size: Size | None = None,
        *,
        n: Operand = 1,
        pvals: Operand | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Draw `n` class indices for each row without replacement, in the order of selection.

        Parameters
        ----------
        size
            The shape of the result without its last axis. Defaults to the batch shape of the
            parameters.
        n
            The number of indices in each row.
        pvals
            The weights, with the classes along the last axis.

        Examples
        --------
        >>> Generator(0).multinomial_wo_replacement(n=2, pvals=[0.2, 0.3, 0.5])
        array([0, 2])
        """
        return self._draw(build_multinomial_wo_replacement, size, (n, pvals), options)

    @size_first("a size replace p", is_ambiguous=_could_be_items, translate=_translate_choice)
    def choice(
        self,
        size: Size | None = 1,
        *,
        a: Operand | None = None,
        replace: bool = True,
        p: Operand | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Draw items or their indices, in an array of shape `p.shape[:-1] + size`.

        Parameters
        ----------
        size
            The shape of the sample from each row of `p`.
        a
            The items, along the first axis. For indices, pass their number or omit it.
        replace
            Whether to sample with replacement.
        p
            The weights of the items, along the last axis. By default they are equal.

        Examples
        --------
        >>> Generator(0).choice(4, a=[10, 20, 30], p=[0.2, 0.3, 0.5])
        array([10, 20, 10, 30])
        """
        replace = replace is True or validate_flag(replace, "replace")
        return self._draw(build_choice, size, (a, replace, p), options)

    @size_first(note="For probabilities p, as PyTensor takes, pass logits=log(p)")
    def categorical(
        self, *, logits: Operand, num_samples: Operand = 1, **options: Unpack[Options]
    ) -> Result:
        """Draw class indices, in an array of shape `logits.shape[:-1] + (num_samples,)`.

        Parameters
        ----------
        logits
            Unnormalized log-probabilities, along the last axis. `-inf` excludes a class.
        num_samples
            The number of samples from each row.

        Examples
        --------
        >>> Generator(0).categorical(logits=[0.0, 1.0, -1.0], num_samples=6)
        array([0, 1, 0, 1, 0, 1])
        """
        return self._draw(build_categorical, None, (logits, num_samples), options)

    @size_first("n", is_ambiguous=lambda first, keywords: True, translate=_translate_permutation)
    def permutation(
        self, size: Size | None = None, *, n: Operand = 1, **options: Unpack[Options]
    ) -> Result:
        """Draw permutations of `range(n)`, in an array of shape `size + (n,)`.

        Parameters
        ----------
        size
            The shape of the batch of permutations. By default there is one.
        n
            The number of items. To reorder the first axis of an array, index it with the result.

        Examples
        --------
        >>> Generator(0).permutation(n=5)
        array([2, 4, 3, 1, 0])
        """
        return self._draw(build_permutation, size, (n,), options)

    @size_first()
    def shuffle_row_elements(self, x: Operand, **options: Unpack[Options]) -> Result:
        """Return a copy of `x` in which each row is permuted independently.

        Parameters
        ----------
        x
            The array, whose rows lie along its last axis.

        Examples
        --------
        >>> Generator(0).shuffle_row_elements([10, 20, 30, 40])
        array([30, 10, 40, 20])
        """
        return self._draw(build_row_shuffle, None, (x,), options)
