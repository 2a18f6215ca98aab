"""The benchmark cases, with an expression for each library. Theano's Python imports this too.

An expression may use `r` (the library's generator), `t` (its module), `n` (the size), and the
arrays of `make_namespace`.
"""

from __future__ import annotations

from itertools import cycle
from typing import Any

import numpy as np

CASES: dict[str, dict[str, str]] = {}

for name in ("float32", "float64", "float16", "bfloat16"):
    drawn_dtype = "float64" if name == "float64" else "float32"
    cast = "" if name == drawn_dtype else f".astype('{name}')"
    CASES[f"uniform {name}"] = {
        "mrgstreams": f"r.uniform((n,), dtype='{name}')",
        "NumPy": f"r.random(n, '{drawn_dtype}'){cast}",
        "PyTorch": f"t.rand(n, dtype=t.{name})",
        "JAX": f"t.uniform(r, (n,), '{name}')",
    }
    CASES[f"normal {name}"] = {
        "mrgstreams": f"r.normal((n,), dtype='{name}')",
        "NumPy": f"r.standard_normal(n, '{drawn_dtype}'){cast}",
        "PyTorch": f"t.randn(n, dtype=t.{name})",
        "JAX": f"t.normal(r, (n,), '{name}')",
    }
    if name == drawn_dtype:
        cast = "" if name == "float64" else ".astype('float32')"  # mkl_random has only float64
        CASES[f"uniform {name}"].update(
            mkl_random=f"r.random_sample(n){cast}",
            randompack=f"r.unif(n, dtype='{name}')",
            PyTensor=f"r.uniform(size=(n,), dtype='{name}')",
            Theano=CASES[f"uniform {name}"]["mrgstreams"],
        )
        CASES[f"normal {name}"].update(
            mkl_random=f"r.standard_normal(n){cast}",
            randompack=f"r.normal(n, dtype='{name}')",
            PyTensor=f"r.normal(size=(n,), dtype='{name}')",
            Theano=CASES[f"normal {name}"]["mrgstreams"],
        )
        CASES[f"truncated {name}"] = {
            "mrgstreams": f"r.truncated_normal((n,), dtype='{name}')",
            "Theano": f"r.truncated_normal((n,), dtype='{name}')",
            "PyTorch": f"t.nn.init.trunc_normal_(t.empty(n, dtype=t.{name}))",
            "JAX": f"t.truncated_normal(r, -2, 2, (n,), '{name}')",
        }

for nstreams in (1, 7):
    for name, method in [("uniform float32", "uniform"), ("normal float32", "normal")]:
        expression = f"r.{method}((n,), dtype='float32', nstreams={nstreams})"
        CASES[f"{name}, nstreams={nstreams}"] = {
            **CASES[name],
            "mrgstreams": expression,
            "Theano": expression,
        }


def _add_case(name: str, expression: str, in_theano: bool = False, **peers: str) -> None:
    CASES[name] = dict(
        mrgstreams=expression, **peers, **({"Theano": expression} if in_theano else {})
    )


_add_case(
    "mask float32",
    "r.binomial((n,), p=0.8, dtype='float32')",
    True,
    NumPy="(r.random(n, 'float32') < 0.8).astype('float32')",
    PyTorch="t.empty(n).bernoulli_(0.8)",
    JAX="t.bernoulli(r, 0.8, (n,)).astype('float32')",
    mkl_random="(r.random_sample(n) < 0.8).astype('float32')",
    randompack="(r.unif(n, dtype='float32') < 0.8).astype('float32')",
    PyTensor="(r.uniform(size=(n,)) < 0.8).astype('float32')",
)
_add_case(
    "mask bool",
    "r.binomial((n,), p=0.8, dtype='bool')",
    NumPy="r.random(n, 'float32') < 0.8",
    PyTorch="t.empty(n, dtype=t.bool).bernoulli_(0.8)",
    JAX="t.bernoulli(r, 0.8, (n,))",
    mkl_random="r.random_sample(n) < 0.8",
)
_add_case(
    "mask, array p",
    "r.binomial(p.shape, p=p, dtype='float32')",
    True,
    NumPy="(r.random(n) < p).astype('float32')",
    PyTorch="t.bernoulli(p)",
    JAX="t.bernoulli(r, p)",
    PyTensor="(r.uniform(size=p.shape) < p).astype('float32')",
)
_add_case(
    "uniform, array high",
    "r.uniform(p.shape, high=p)",
    True,
    NumPy="r.uniform(0, p)",
    JAX="t.uniform(r, (n,), maxval=p)",
    PyTensor="r.uniform(0, p)",
)
_add_case(
    "normal, array avg and std",
    "r.normal(p.shape, avg=p, std=p)",
    True,
    NumPy="r.normal(p, p)",
    PyTorch="t.normal(p, p)",
    PyTensor="r.normal(p, p)",
)
_add_case(
    "integers",
    "r.integers(n, low=0, high=1000)",
    NumPy="r.integers(0, 1000, n)",
    PyTorch="t.randint(1000, (n,))",
    JAX="t.randint(r, (n,), 0, 1000)",
    mkl_random="r.randint(0, 1000, n, 'int64')",
    randompack="r.int(0, 999, size=n, dtype='int64')",
    PyTensor="r.integers(0, 1000, size=(n,))",
)
_add_case(
    "integers int8",
    "r.random_integers(n, low=1, high=6, dtype='int8')",
    NumPy="r.integers(1, 7, n, 'int8')",
    PyTorch="t.randint(1, 7, (n,), dtype=t.int8)",
)
_add_case(
    "integers, wide",
    "r.integers(n, low=0, high=10**18)",
    NumPy="r.integers(0, 10**18, n)",
    PyTorch="t.randint(10**18, (n,))",
)
for width in (8, 32, 64):
    _add_case(
        f"bits uint{width}",
        f"r.bits(n, dtype='uint{width}')",
        NumPy=f"r.integers(0, 2**{width}, n, 'uint{width}')",
        JAX=f"t.bits(r, (n,), 'uint{width}')",
    )
_add_case(
    "integers, array high",
    "r.integers(n, low=0, high=trials)",
    NumPy="r.integers(0, trials)",
)


def _add_distribution(
    method: str, numpy_call: str | None, randompack_call: str | None = None, **parameters: Any
) -> None:
    """Add a case with scalar `parameters`, and one whose first is an array around its value.

    `numpy_call` and `randompack_call` are format strings for those libraries' calls, without the
    size.
    """
    first, value = next(iter(parameters.items()))
    array = "trials" if isinstance(value, int) else f"near_{value}".replace(".", "_")
    label = f"{method}, {first} {value}"
    for name, arguments in [(label, parameters), (f"{label}, array", {**parameters, first: array})]:
        expression = f"r.{method}((n,), {', '.join(f'{k}={v}' for k, v in arguments.items())})"
        _add_case(name, expression)
        if numpy_call:
            call = f"r.{numpy_call.format(**arguments)[:-1]}, size=(n,))".replace("(, ", "(")
            CASES[name]["NumPy"] = call
            if name == label:  # with arrays, mkl_random corrupts the interpreter's memory
                CASES[name]["mkl_random"] = call
    if randompack_call:
        CASES[label]["randompack"] = f"r.{randompack_call.format(**parameters)[:-1]}, size=n)"


_add_distribution("bernoulli", "binomial(1, {p})", p=0.5)
_add_distribution("binomial", "binomial({n}, {p})", p=0.3, n=20)
_add_distribution("binomial", "binomial({n}, {p})", n=1000, p=0.4)
_add_distribution("geometric", "geometric({p})", p=0.2)
_add_distribution("negative_binomial", "negative_binomial({n}, {p})", p=0.4, n=5)
for lam in (3.0, 100.0):
    _add_distribution("poisson", "poisson({lam})", lam=lam)
_add_distribution("exponential", "exponential({scale})", "exp(scale={scale})", scale=2.0)
_add_distribution("lognormal", "lognormal({mean}, 1.0)", "lognormal(mu={mean})", mean=0.5)
_add_distribution("laplace", "laplace({loc})", loc=0.5)
_add_distribution("logistic", "logistic({loc})", loc=0.5)
_add_distribution("gumbel", "gumbel({loc})", "gumbel(mu={loc})", loc=0.5)
_add_distribution("cauchy", "standard_cauchy()", loc=0.5)
_add_distribution("weibull", "weibull({a})", "weibull(shape={a})", a=1.5)
_add_distribution("normal", None, low=0.5, high=3.0)
for shape in (0.3, 2.5):
    _add_distribution("gamma", "gamma({shape})", "gamma(shape={shape})", shape=shape)
_add_distribution("loggamma", "gamma({shape})", shape=0.3)
_add_distribution("chisquare", "chisquare({df})", "chi2(nu={df})", df=5.0)
_add_distribution("beta", "beta({a}, {b})", "beta(a={a}, b={b})", a=2.0, b=3.0)
_add_distribution("student_t", "standard_t({df})", "t(nu={df})", df=5.0)
_add_case(
    "dirichlet, 10 classes",
    "r.dirichlet(n // 10 + 1, alpha=alpha)",
    NumPy="r.dirichlet(alpha, n // 10 + 1)",
    mkl_random="r.dirichlet(alpha, n // 10 + 1)",
)
_add_case(
    "multivariate_normal, 10 dimensions",
    "r.multivariate_normal(n // 10 + 1, mean=alpha, cov=cov)",
    NumPy="r.multivariate_normal(alpha, cov, n // 10 + 1, method='cholesky')",
    randompack="r.mvn(Sigma=cov, size=n // 10 + 1)",
)
_add_case(
    "multivariate_normal, from chol",
    "r.multivariate_normal(n // 10 + 1, mean=alpha, chol=chol)",
    NumPy="r.standard_normal((n // 10 + 1, 10)) @ chol.T + alpha",
)
_add_case("normal, truncate", "r.normal((n,), truncate=True)")
_add_case(
    "multinomial_wo_replacement",
    "r.multinomial_wo_replacement(n=1, pvals=narrow)",
    PyTorch="t.multinomial(narrow, 1)",
)
_add_case(
    "multinomial n=1e9, 10 classes",
    "r.multinomial(n=10**9, pvals=narrow)",
    NumPy="r.multinomial(10**9, narrow)",
)
_add_case(
    "permutation",
    "r.permutation(n=n)",
    NumPy="r.permutation(n)",
    PyTorch="t.randperm(n)",
    mkl_random="r.permutation(n)",
    randompack="r.perm(n)",
    PyTensor="r.permutation(n)",
)
_add_case("shuffle_row_elements", "r.shuffle_row_elements(wide)", NumPy="r.permuted(wide, axis=1)")
_add_case(
    "choice of items",
    "r.choice(n, a=row)",
    NumPy="r.choice(row, n)",
)
_add_case(
    "choice with p",
    "r.choice((n,), p=row)",
    NumPy="r.choice(len(row), n, p=row)",
    PyTorch="t.multinomial(row, n, True)",
)
_add_case(
    "choice of half", "r.choice(n // 2, a=n, replace=False)", NumPy="r.choice(n, n // 2, False)"
)
_add_case(
    "choice of a few", "r.choice(n, a=10**12, replace=False)", NumPy="r.choice(10**12, n, False)"
)
_add_case(
    "choice, a tenth of each row",
    "r.choice(size=tenth, p=wide, replace=False)",
    True,
    PyTorch="t.multinomial(wide, tenth)",
)
for label, weights in [("1000 classes", "wide"), ("10 classes", "narrow")]:
    for trials in (1, 100):
        _add_case(
            f"multinomial n={trials}, {label}",
            f"r.multinomial(n={trials}, pvals={weights})",
            True,
            NumPy=f"r.multinomial({trials}, {weights})",
            PyTensor=f"r.multinomial({trials}, {weights})",
        )
    _add_case(
        f"categorical, {label}",
        f"r.categorical(logits={weights})",
        PyTorch=f"t.multinomial({weights}.softmax(-1), 1)",
        JAX=f"t.categorical(r, {weights})",
    )

# Parameters that change on every call, so that no cache keyed on their values applies.
for name, expression, numpy_call in [
    ("normal", "normal(n, avg=next(reals), std=2.0)", "normal(next(reals), 2.0, n)"),
    ("poisson", "poisson(n, lam=next(reals))", "poisson(next(reals), n)"),
    ("choice", "choice(n, a=next(counts))", "choice(next(counts), n)"),
    (
        "multinomial",
        "multinomial(n=next(counts), pvals=narrow)",
        "multinomial(next(counts), narrow)",
    ),
]:
    _add_case(f"{name}, new values", f"r.{expression}", NumPy=f"r.{numpy_call}")


def make_namespace(expression: str, n: int, convert: Any = np.asarray) -> dict[str, Any]:
    """Return `n` and the arrays of about `n` elements that `expression` uses."""
    rng, used_names = np.random.RandomState(0), compile(expression, "", "eval").co_names

    def create_weights(classes: int, rows: int) -> Any:
        values = rng.rand(max(1, rows), classes)
        return values / values.sum(axis=1, keepdims=True)

    factories = {
        "p": lambda: rng.rand(n),
        "trials": lambda: rng.randint(500, 1500, n),
        "alpha": lambda: np.linspace(0.5, 5, 10),
        "cov": lambda: np.eye(10) + 0.5,
        "chol": lambda: np.linalg.cholesky(np.eye(10) + 0.5),
        "row": lambda: create_weights(1000, 1)[0],
        "wide": lambda: create_weights(min(n, 1000), n // 1000),
        "narrow": lambda: create_weights(10, n // 10),
    }
    arrays = {name: convert(make()) for name, make in factories.items() if name in used_names}
    for name in (name for name in used_names if name.startswith("near_")):
        arrays[name] = convert(float(name[5:].replace("_", ".")) * (0.6 + 0.8 * rng.rand(n)))
    if "next" in used_names:
        arrays["reals"] = cycle((1 + rng.rand(5000)).tolist())
        arrays["counts"] = cycle(range(1000, 6000))
    return dict(arrays, n=n, tenth=max(1, min(n, 1000) // 10))
