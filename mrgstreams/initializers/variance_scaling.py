"""Initializers whose variance is a scale over the number of inputs or outputs."""

import math
from types import ModuleType
from typing import Any, Literal

from mrgstreams.distributions.values import Shape, Value
from mrgstreams.initializers.base import InitializerSeed, Layout, RandomInitializer, validate_layout

_MODES = ("fan_in", "fan_out", "fan_avg")
_DISTRIBUTIONS = ("truncated_normal", "normal", "untruncated_normal", "uniform")


def compute_fans(shape: Shape, layout: Layout = "in_out") -> tuple[Any, Any]:
    """Return the fans of `(*spatial, in, out)`, or with "out_in" of `(out, in, *spatial)`."""
    if len(shape) < 2:
        return math.prod(shape), math.prod(shape)
    *spatial, inputs, outputs = shape if validate_layout(layout) == "in_out" else shape[::-1]
    return inputs * math.prod(spatial), outputs * math.prod(spatial)


class VarianceScaling(RandomInitializer):
    """Mean 0 and variance `scale / fan`.

    "normal" and "truncated_normal" truncate at 2 standard deviations, and then rescale.
    """

    def __init__(
        self,
        scale: float = 1.0,
        mode: Literal["fan_in", "fan_out", "fan_avg"] = "fan_in",
        distribution: Literal[
            "truncated_normal", "normal", "untruncated_normal", "uniform"
        ] = "truncated_normal",
        seed: InitializerSeed = None,
        layout: Layout = "in_out",
    ) -> None:
        if not 0 < scale < math.inf:
            raise ValueError(f"scale must be positive and finite, not {scale}")
        if mode not in _MODES:
            raise ValueError(f"mode must be one of {_MODES}, not {mode!r}")
        if distribution not in _DISTRIBUTIONS:
            raise ValueError(f"distribution must be one of {_DISTRIBUTIONS}, not {distribution!r}")
        super().__init__(seed)
        self.scale, self.mode, self.distribution = float(scale), mode, distribution
        self.layout = validate_layout(layout)

    def _create_values(self, xp: ModuleType, shape: Shape, dtype: str) -> Value:
        fan_in, fan_out = compute_fans(shape, self.layout)
        fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[self.mode]
        fan = max(fan, 1) if isinstance(fan, int | float) else xp.maximum(fan, 1)
        std = (self.scale / fan) ** 0.5
        if self.distribution == "uniform":
            limit = math.sqrt(3) * std
            return self._draw(xp, "uniform", shape, dtype, low=-limit, high=limit)
        method = "normal" if self.distribution == "untruncated_normal" else "truncated_normal"
        return self._draw(xp, method, shape, dtype, std=std)


def lecun_uniform(seed: InitializerSeed = None, layout: Layout = "in_out") -> VarianceScaling:
    """Uniform, with variance 1 / fan_in."""
    return VarianceScaling(1, "fan_in", "uniform", seed, layout)


def lecun_normal(seed: InitializerSeed = None, layout: Layout = "in_out") -> VarianceScaling:
    """Truncated normal, with variance 1 / fan_in."""
    return VarianceScaling(1, "fan_in", "truncated_normal", seed, layout)


def glorot_uniform(seed: InitializerSeed = None, layout: Layout = "in_out") -> VarianceScaling:
    """Uniform, with variance 2 / (fan_in + fan_out)."""
    return VarianceScaling(1, "fan_avg", "uniform", seed, layout)


def glorot_normal(seed: InitializerSeed = None, layout: Layout = "in_out") -> VarianceScaling:
    """Truncated normal, with variance 2 / (fan_in + fan_out)."""
    return VarianceScaling(1, "fan_avg", "truncated_normal", seed, layout)


def he_uniform(seed: InitializerSeed = None, layout: Layout = "in_out") -> VarianceScaling:
    """Uniform, with variance 2 / fan_in."""
    return VarianceScaling(2, "fan_in", "uniform", seed, layout)


def he_normal(seed: InitializerSeed = None, layout: Layout = "in_out") -> VarianceScaling:
    """Truncated normal, with variance 2 / fan_in."""
    return VarianceScaling(2, "fan_in", "truncated_normal", seed, layout)
