"""Random eager draws that must agree on every backend: `python -m tests.fuzz ROUNDS`.

It prints a digest of each draw, which must be equal across builds. It has few imports, so that
it can run under sanitizers, under Wine and on an emulated processor.
"""

import hashlib
import random
import sys

import numpy as np

import mrgstreams as mrg
from mrgstreams.engine import kernel

REALS = ["float16", "bfloat16", "float32", "float64"]
INTEGERS = ["int8", "uint16", "int32", "int64"]
EDGE_VALUES = [0, -1, np.nan, np.inf, 5e-324, 1e308]


def make_random_calls(chooser):
    """Return a call of each method, with random arguments that are the same on every platform."""
    rng = np.random.default_rng(chooser.getrandbits(32))
    precision = chooser.choice(["f4", "f8"])

    def choose_length(maximum):
        limit = min(maximum, 2 ** chooser.randrange(maximum.bit_length() + 1))
        return chooser.randint(1, limit) - (chooser.random() < 0.05)

    def make_uniforms(shape):
        values = np.array(rng.random(shape), order="F")
        if values.size and chooser.random() < 0.1:
            values.flat[chooser.randrange(values.size)] = chooser.choice(EDGE_VALUES)
        return values.astype(precision)

    def make_positives(shape):
        max_exponent = chooser.choice([2, 8, 40, 120])
        return np.ldexp(
            make_uniforms(shape), rng.integers(-max_exponent, max_exponent, shape, np.int32)
        )

    is_threaded = chooser.random() < 0.03
    size = (
        (301, 3, 299) if is_threaded else (choose_length(200), choose_length(9), choose_length(200))
    )
    shape = [n if chooser.random() < 0.5 else 1 for n in size] if chooser.random() < 0.5 else ()
    p, a, b = (
        make_uniforms(shape),
        make_positives(shape),
        make_positives(chooser.choice([shape, ()])),
    )
    counts = rng.integers(0, choose_length(2**62) + 1, shape)
    weights, choice_count, order = (
        make_uniforms((size[0], size[2])),
        choose_length(500),
        choose_length(20),
    )
    factor = rng.integers(-9, 9, (*chooser.choice([size[1:2], ()]), order, choose_length(20)))
    cov, chol = factor @ np.swapaxes(factor, -1, -2), np.tril(make_uniforms((order, order)))
    rows = chooser.choice([None, None, [chooser.randint(-size[0], size[0]) for _ in range(3)]])
    real = dict(size=size, dtype=chooser.choice(REALS), rows=rows)
    integer = real | dict(dtype=chooser.choice(INTEGERS))
    count = real | dict(dtype=chooser.choice([*REALS, *INTEGERS, *["int64"] * 8]))
    vectors, dtype = real | dict(size=size[:2]), count["dtype"]
    return [
        ("uniform", real | dict(low=p, high=2)),
        ("normal", real | dict(std=a)),
        ("normal", real | dict(avg=chooser.choice([b, -b]), low=0, high=a)),
        ("truncated_normal", real | dict(avg=p)),
        ("lognormal", real | dict(mean=p, sigma=a)),
        ("exponential", real | dict(scale=a)),
        ("weibull", real | dict(a=a, scale=b)),
        ("laplace", real | dict(loc=a, scale=b)),
        ("logistic", real | dict(loc=a, scale=b)),
        ("gumbel", real | dict(loc=a, scale=b)),
        ("cauchy", real | dict(loc=a, scale=b)),
        ("gamma", real | dict(shape=a, scale=b)),
        ("loggamma", real | dict(shape=a)),
        ("chisquare", real | dict(df=a)),
        ("beta", real | dict(a=a, b=b)),
        ("student_t", real | dict(df=a, scale=b)),
        ("dirichlet", vectors | dict(alpha=make_positives(size[1:]))),
        ("multivariate_normal", vectors | dict(mean=make_uniforms(order), cov=cov)),
        ("multivariate_normal", vectors | dict(chol=chol)),
        ("bernoulli", count | dict(p=p)),
        ("binomial", count | dict(p=p)),
        ("binomial", count | dict(n=chooser.choice([choice_count, counts]), p=p)),
        ("poisson", count | dict(lam=a)),
        ("geometric", count | dict(p=p)),
        ("negative_binomial", count | dict(n=b, p=p)),
        ("integers", integer | dict(low=0, high=choose_length(300))),
        ("integers", integer | dict(low=-counts, high=choose_length(2**63 - 1), dtype="int64")),
        ("bits", integer),
        (
            "multinomial",
            dict(
                n=chooser.choice([1, choice_count, 2**18 + choice_count]),
                pvals=weights,
                dtype=dtype,
            ),
        ),
        ("multinomial", dict(n=rng.integers(0, 10**4, size[0]), pvals=weights)),
        ("choice", dict(size=choice_count, p=weights, replace=choice_count % 2 == 1, dtype=dtype)),
        ("choice", dict(size=choice_count, a=choose_length(10**7), replace=False)),
        ("categorical", dict(logits=weights, num_samples=choice_count, dtype=integer["dtype"])),
        ("permutation", dict(size=size[0], n=choice_count, dtype=integer["dtype"])),
    ]


def compute_digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def draw_digest(method, arguments):
    try:
        return compute_digest(getattr(mrg.Generator(0), method)(**arguments).tobytes())
    except (ValueError, IndexError) as error:
        return type(error).__name__


def draw_on_every_backend(method, arguments):
    digests = set()
    threaded = (kernel.INSTRUCTION_SETS[-1], 3)
    for setting in [*((name, 1) for name in kernel.INSTRUCTION_SETS), threaded]:
        kernel.configure(*setting)
        digests.add(draw_digest(method, arguments))
    assert len(digests) == 1, (method, arguments)
    return digests.pop()


def main(rounds):
    print(mrg.__file__)
    chooser = random.Random(0)
    for round_index in range(rounds):
        with np.errstate(over="ignore"):
            calls = make_random_calls(chooser)
        method, arguments = calls[round_index % len(calls)]
        arguments["nstreams"] = chooser.choice([1, 3, 16, 17, 100, 256, 257, 15360])
        print(round_index, method, draw_on_every_backend(method, arguments))
    print("MRG31k3p", compute_digest(mrg.MRG31k3p(0).advance(-5).random_raw(1000).tobytes()))


if __name__ == "__main__":
    main(int(sys.argv[1]))
