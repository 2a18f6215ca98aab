"""Initial values for a model's weights.

`init(shape)` returns an array, and `init.graph(shape)` a symbolic draw.
"""

from mrgstreams.initializers.base import Initializer
from mrgstreams.initializers.fixed import Constant, Identity, Ones, Zeros
from mrgstreams.initializers.random import Orthogonal, RandomNormal, RandomUniform, TruncatedNormal
from mrgstreams.initializers.variance_scaling import (
    VarianceScaling,
    compute_fans,
    glorot_normal,
    glorot_uniform,
    he_normal,
    he_uniform,
    lecun_normal,
    lecun_uniform,
)

__all__ = [
    "Constant",
    "Identity",
    "Initializer",
    "Ones",
    "Orthogonal",
    "RandomNormal",
    "RandomUniform",
    "TruncatedNormal",
    "VarianceScaling",
    "Zeros",
    "compute_fans",
    "glorot_normal",
    "glorot_uniform",
    "he_normal",
    "he_uniform",
    "lecun_normal",
    "lecun_uniform",
]
