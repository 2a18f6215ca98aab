"""The eager draws that benchmarks/gpu.py times, in mrgstreams, PyTorch, CuPy and JAX."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import mrgstreams as mrg

type Call = Callable[[], Any]

CLASS_COUNT = 32_000


def create_parameters(count: int) -> dict[str, np.ndarray]:
    generator = mrg.Generator(0)
    p = generator.uniform(count, dtype="float32")
    logits = generator.uniform((max(1, count // CLASS_COUNT), CLASS_COUNT), dtype="float32")
    return {"p": p, "rate": 50 * p, "logits": logits}


def list_draws(generator: mrg.Generator, count: int, arrays: dict[str, Any]) -> dict[str, Call]:
    g, size = generator, (count,)
    return {
        "uniform f32": lambda: g.uniform(size, dtype="float32"),
        "uniform f64": lambda: g.uniform(size),
        "normal f32": lambda: g.normal(size, dtype="float32"),
        "normal f64": lambda: g.normal(size),
        "normal bf16": lambda: g.normal(size, dtype="bfloat16"),
        "mask bool": lambda: g.bernoulli(size, p=0.8, dtype="bool"),
        "mask array p": lambda: g.bernoulli(size, p=arrays["p"], dtype="float32"),
        "exponential f32": lambda: g.exponential(size, dtype="float32"),
        "truncated f32": lambda: g.truncated_normal(size, dtype="float32"),
        "gamma f32": lambda: g.gamma(size, shape=2.5, dtype="float32"),
        "beta f32": lambda: g.beta(size, a=2.0, b=3.0, dtype="float32"),
        "poisson 3": lambda: g.poisson(size, lam=3.0),
        "poisson array": lambda: g.poisson(size, lam=arrays["rate"]),
        "binomial 20": lambda: g.binomial(size, n=20, p=0.3),
        "integers": lambda: g.integers(size, low=0, high=1000),
        "categorical 32k": lambda: g.categorical(logits=arrays["logits"]),
        "permutation": lambda: g.permutation(n=count),
    }


def list_torch_draws(count: int, arrays: dict[str, Any]) -> dict[str, Call]:
    import torch

    def repeat(value: float) -> torch.Tensor:
        return torch.full((1,), value, device="cuda").expand(count)

    p, rate, logits = (torch.from_dlpack(arrays[name]) for name in ("p", "rate", "logits"))
    shape, three, twenty, probability = map(repeat, (2.5, 3.0, 20.0, 0.3))
    return {
        "uniform f32": lambda: torch.rand(count, device="cuda"),
        "uniform f64": lambda: torch.rand(count, dtype=torch.float64, device="cuda"),
        "normal f32": lambda: torch.randn(count, device="cuda"),
        "normal f64": lambda: torch.randn(count, dtype=torch.float64, device="cuda"),
        "normal bf16": lambda: torch.randn(count, dtype=torch.bfloat16, device="cuda"),
        "mask bool": lambda: torch.empty(count, dtype=torch.bool, device="cuda").bernoulli_(0.8),
        "mask array p": lambda: torch.bernoulli(p),
        "exponential f32": lambda: torch.empty(count, device="cuda").exponential_(),
        "gamma f32": lambda: torch._standard_gamma(shape),
        "beta f32": torch.distributions.Beta(repeat(2.0), three, validate_args=False).sample,
        "poisson 3": lambda: torch.poisson(three),
        "poisson array": lambda: torch.poisson(rate),
        "binomial 20": lambda: torch.binomial(twenty, probability),
        "integers": lambda: torch.randint(1000, (count,), device="cuda"),
        "categorical 32k": lambda: torch.multinomial(logits.softmax(1), 1),
        "permutation": lambda: torch.randperm(count, device="cuda"),
    }


def list_cupy_draws(count: int, arrays: dict[str, Any]) -> dict[str, Call]:
    import cupy

    rng = cupy.random.default_rng(0)
    return {
        "uniform f32": lambda: rng.random(count, "f"),
        "uniform f64": lambda: rng.random(count),
        "normal f32": lambda: rng.standard_normal(count, "f"),
        "normal f64": lambda: rng.standard_normal(count),
        "exponential f32": lambda: rng.standard_exponential(count, "f"),
        "gamma f32": lambda: rng.standard_gamma(2.5, count, "f"),
        "beta f32": lambda: rng.beta(2.0, 3.0, count, "f"),
        "poisson 3": lambda: rng.poisson(3.0, count),
        "poisson array": lambda: rng.poisson(arrays["rate"]),
        "binomial 20": lambda: rng.binomial(20, 0.3, count),
        "integers": lambda: rng.integers(0, 1000, count),
    }


def list_jax_draws(count: int, arrays: dict[str, Any]) -> dict[str, Call]:
    import jax
    from jax import random

    def bind(function: Callable[..., Any], *arguments: Any) -> Call:
        return partial(jax.jit(function), random.key(0), *arguments)

    size = (count,)
    return {
        "uniform f32": bind(lambda key: random.uniform(key, size, "float32")),
        "normal f32": bind(lambda key: random.normal(key, size, "float32")),
        "mask bool": bind(lambda key: random.bernoulli(key, 0.8, size)),
        "truncated f32": bind(lambda key: random.truncated_normal(key, -2, 2, size, "float32")),
        "categorical 32k": bind(random.categorical, jax.numpy.from_dlpack(arrays["logits"])),
    }


PEERS = {"PyTorch": list_torch_draws, "CuPy": list_cupy_draws, "JAX": list_jax_draws}
