"""Validation of symbolic parameters when a function runs."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

import mrgstreams as mrg


def compile_draws(create_sampler, mode):
    p, std, low = pt.dscalars("p", "std", "low")
    samples = [
        create_sampler(1).bernoulli((3,), p=p),
        create_sampler(2).normal((3,), std=std),
        create_sampler(3).uniform((3,), low=low, high=1.0),
    ]
    function = pytensor.function([p, std, low], samples, mode=mode)
    return lambda p=0.5, std=1.0, low=0.0: list(map(np.asarray, function(p, std, low)))


@pytest.mark.parametrize(
    ("create_sampler", "mode"),
    [
        (mrg.Key, "FAST_COMPILE"),
        *((mrg.MRG_RandomStreams.from_seed, m) for m in ("FAST_COMPILE", "CVM", "NUMBA", "JAX")),
    ],
)
def test_hashed_interfaces_allow_only_rounding_error(create_sampler, mode):
    draw_samples = compile_draws(create_sampler, mode)
    mask, normal, uniform = draw_samples(p=1 + 1e-6, std=-1e-7, low=1 + 1e-6)
    assert mask.all() and not draw_samples(p=-1e-6)[0].any()
    np.testing.assert_allclose([normal, uniform - 1], 0, atol=1e-6)
    for name, value in [("p", 80), ("p", 1.0001), ("p", -1e-4), ("std", -2), ("low", 1.0001)]:
        draw_samples = compile_draws(create_sampler, mode) if mode == "JAX" else draw_samples
        with pytest.raises(Exception if mode == "JAX" else ValueError, match=f"{name} must"):
            draw_samples(**{name: value})


def test_theano_constructor_accepts_what_theano_did():
    mask, normal, uniform = compile_draws(mrg.MRG_RandomStreams, "FAST_COMPILE")(80, -2, 5)
    _, expected_normal, _ = compile_draws(mrg.MRG_RandomStreams, "FAST_COMPILE")(std=2)
    assert mask.all() and ((uniform > 1) & (uniform < 5)).all()
    np.testing.assert_array_equal(normal, -expected_normal)
