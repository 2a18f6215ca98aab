"""With the real PyMC: every result follows from `random_seed=`, and no two chains share noise."""

import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import mrgstreams as mrg
from tests.helpers import assert_same, scan
from tests.ops.serial import assert_in_sequence, draw_serial
from tests.statistics import assert_fits

with warnings.catch_warnings(action="ignore"):
    pm = pytest.importorskip("pymc")

# About forking once JAX or the kernel has threads.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")

QUIET_OPTIONS = dict(progressbar=False, compute_convergence_checks=False)


def assert_seeded(run):
    """`run(seed)` gives an array."""
    first = np.asarray(run(1))
    assert_same(run(1), first)
    assert not np.array_equal(run(2), first)
    return first


def assert_distinct(values):
    assert len(np.unique(values)) == np.size(values)


def create_noisy_model(sampler):
    with pm.Model() as model:
        x = pm.Normal("x")
        pm.Potential("noisy", -((x + sampler.normal((), std=0.1)) ** 2))
    return model


def draw_symbolic(mu, size):
    return mrg.Key.from_rng().normal(size, avg=mu)


def draw_eager(mu, rng, size):
    return mrg.Generator(rng).normal(size, avg=mu)


@pytest.mark.parametrize(
    "options", [dict(dist=draw_symbolic), dict(random=draw_eager)], ids=["dist", "random"]
)
def test_predictive_sampling_of_custom_dist_is_seeded(options):
    with pm.Model():
        mu = pm.Normal("mu")
        pm.CustomDist("y", mu, **options, observed=np.zeros(3))
        prior = pm.sample_prior_predictive(400, random_seed=0).prior
        posterior = prior.to_dataset().isel(chain=[0, 0]).assign_coords(chain=[0, 1])

        def sample_prior(seed):
            return pm.sample_prior_predictive(5, random_seed=seed).prior_predictive["y"]

        def sample_posterior(seed):
            result = pm.sample_posterior_predictive(posterior, random_seed=seed, progressbar=False)
            return result.posterior_predictive["y"]

        assert_distinct(assert_seeded(sample_prior))
        noise = assert_seeded(sample_posterior) - posterior["mu"].values[..., None]
    assert_distinct(noise)
    assert_fits(noise.ravel(), stats.norm())


class StationaryMetropolis(pm.Metropolis):
    """Proposes no move, so that what it reports is the noise alone."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, S=np.zeros(1), **kwargs)


def sample_acceptance_rates(seed, **options):
    with pm.Model():
        x, key = pm.Normal("x"), mrg.Key.from_rng()
        pm.Potential("noisy", key.normal((), avg=x))
        result = pm.sample(
            20,
            tune=0,
            chains=2,
            step=StationaryMetropolis(),
            random_seed=seed,
            **QUIET_OPTIONS,
            **options,
        )
    return result.sample_stats["accept"].values


def test_metropolis_chains_are_seeded_and_distinct():
    noise = assert_seeded(lambda seed: sample_acceptance_rates(seed, cores=2, mp_ctx="fork"))
    is_uncapped = noise < 1
    assert is_uncapped.any(axis=1).all()
    assert_distinct(noise[is_uncapped])
    assert_same(sample_acceptance_rates(1, cores=1), noise)
    assert_same(sample_acceptance_rates(1, cores=2, mp_ctx="spawn"), noise)


@pytest.mark.parametrize("samples", [1, 3])
def test_advi_is_seeded(samples):
    def fit_losses(seed):
        first, second = mrg.Key.from_rng().split()
        with create_noisy_model(first) as model:
            pm.Normal("y", model["x"] * second.bernoulli(2, p=0.5), observed=[1.0, 2.0])
            return pm.fit(5, obj_n_mc=samples, random_seed=seed, progressbar=False).hist

    assert_seeded(fit_losses)


def test_advi_has_fresh_noise_at_each_step():
    with pm.Model():
        pm.Normal("x")
        pm.Potential("noisy", mrg.Key.from_rng().normal((), std=1e9))
        fit_losses = pm.fit(200, obj_n_mc=2, random_seed=1, progressbar=False).hist
    assert_fits(fit_losses / 1e9, stats.norm())


def test_parallel_smc_chains_are_seeded_and_distinct():
    def run(seed):
        with pm.Model():
            pm.Normal("x")
            pm.Potential("noisy", mrg.Key.from_rng().normal((), std=0.1))
            result = pm.sample_smc(
                30, chains=2, cores=2, mp_ctx="fork", random_seed=seed, **QUIET_OPTIONS
            )
        # With one stage, this is the mean of the noise's exponential, whatever x is.
        return np.ravel(result.sample_stats["log_marginal_likelihood"].values.tolist())

    assert_distinct(assert_seeded(run))


@pytest.mark.filterwarnings("ignore:.*RandomVariable:DeprecationWarning")  # which PyMC causes
def test_simulator_is_seeded():
    def simulate(rng, mu, size):
        return draw_eager(mu, rng, size)

    with pm.Model():
        simulator = pm.Simulator("y", simulate, 0.0, observed=np.zeros(3))
    assert_distinct(assert_seeded(lambda seed: pm.draw(simulator, 4, random_seed=seed)))


@pytest.mark.parametrize(
    "sample",
    [
        lambda cores: pm.sample(
            2, tune=0, chains=2, cores=cores, step=pm.Metropolis(), **QUIET_OPTIONS
        ),
        lambda cores: pm.sample(
            4, tune=0, chains=4, cores=cores, step=pm.DEMetropolis(), **QUIET_OPTIONS
        ),
        lambda cores: pm.sample_smc(30, chains=2, cores=cores, **QUIET_OPTIONS),
    ],
    ids=["chains", "population", "smc"],
)
def test_state_in_parallel_chains_raises(sample):
    srng = mrg.MRG_RandomStreams.from_seed(1)
    with pm.Model():
        pm.Normal("x")
        pm.Potential("noisy", srng.normal((), std=0.1))
        with pytest.raises(mrg.NoiseReuseError, match="from_rng"):
            sample(2)
        sample(1)


def test_key_in_parallel_population_raises():
    with (
        create_noisy_model(mrg.Key.from_rng()),
        pytest.raises(mrg.NoiseReuseError, match="cores=1"),
    ):
        pm.sample(2, tune=0, chains=4, cores=2, step=pm.DEMetropolis(), **QUIET_OPTIONS)


FOR_EACH_SAMPLER = pytest.mark.parametrize(
    "create_sampler", [mrg.MRG_RandomStreams, mrg.Key.from_rng], ids=["state", "key"]
)


def test_state_under_jax_sampler_raises(monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "")  # so that what this import adds is undone
    from pymc.sampling.jax import get_jaxified_logp

    with pytest.raises(mrg.NoiseReuseError, match="nuts_sampler='pymc'"):
        get_jaxified_logp(create_noisy_model(mrg.MRG_RandomStreams()))


@FOR_EACH_SAMPLER
def test_fresh_noise_under_nutpie_raises(create_sampler):
    nutpie = pytest.importorskip("nutpie")
    with pytest.raises(mrg.NoiseReuseError, match="nuts_sampler='pymc'"):
        nutpie.compile_pymc_model(create_noisy_model(create_sampler()))


def test_state_in_custom_dist_raises():
    srng = mrg.MRG_RandomStreams()
    with pytest.raises(mrg.NoiseReuseError, match="from_rng"):
        pm.CustomDist.dist(0.0, dist=lambda mu, size: srng.normal(size, avg=mu), shape=3)
    with_noisy_parameter = pm.CustomDist.dist(srng.normal(()), dist=lambda mu, size: mu + 0)
    assert_distinct(pm.draw(with_noisy_parameter, 3))
    assert_distinct(pm.draw(pm.ExGaussian.dist(srng.normal(()), 1e-99, nu=1e-99), 3))


@FOR_EACH_SAMPLER
def test_sample_node_with_size_raises(create_sampler):
    with pm.Model():
        x = pm.Normal("x", create_sampler().normal(()))
        noise = create_sampler().normal((), avg=0 * x)
        approximation = pm.MeanField()
    with pytest.raises(mrg.NoiseReuseError, match="Leave size out"):
        approximation.sample_node(noise, size=3)
    one = approximation.sample_node(noise)
    assert_distinct([one.eval() for _ in range(3)])
    assert_distinct(approximation.sample_node(x, size=3).eval())  # only its prior has noise


@FOR_EACH_SAMPLER
def test_fresh_noise_in_parallel_zarr_trace_raises(create_sampler):
    with pm.Model():
        pm.Deterministic("noise", create_sampler().normal((), avg=pm.Normal("x")))
        chain = SimpleNamespace(fn=pm.backends.NDArray().fn)  # as a ZarrChain has, without zarr
        with pytest.raises(mrg.NoiseReuseError, match="cores=1"):
            pm.sampling.parallel.ParallelSampler(step_method=[], zarr_chains=[chain])


@pytest.mark.parametrize("return_updates", [True, False])
def test_custom_dist_with_scan_advances_under_eval(return_updates):
    def draw_walk(size):
        steps = scan(
            lambda: mrg.Key.from_rng().normal(()), n_steps=3, return_updates=return_updates
        )
        return steps[0] if return_updates else steps

    steps = pm.CustomDist.dist(dist=draw_walk, signature="->(n)")
    assert_distinct([steps.eval(), steps.eval(), *pm.draw(steps, 2)])


def test_pymc_functions_advance_state():
    sample = draw_serial((3,))
    function = pm.pytensorf.compile([], sample, random_seed=0)
    assert_in_sequence(function(), function(), pm.draw(sample, random_seed=0))


@FOR_EACH_SAMPLER
def test_gradient_sampler_with_fresh_noise_in_log_density_raises(create_sampler):
    with create_noisy_model(create_sampler()):
        with pytest.raises(mrg.NoiseReuseError, match="NUTS needs a deterministic log density"):
            pm.sample(2, tune=2, chains=1, nuts_sampler="pymc", **QUIET_OPTIONS)
        with pytest.raises(mrg.NoiseReuseError, match="HamiltonianMC needs"):
            pm.HamiltonianMC()


def test_nuts_accepts_fixed_noise_and_noisy_deterministic():
    with create_noisy_model(mrg.Key(1)) as model:
        pm.Deterministic("noise", mrg.Key.from_rng().normal((), avg=0 * model["x"]))
        result = pm.sample(5, tune=5, chains=1, step=pm.NUTS(), random_seed=1, **QUIET_OPTIONS)
    assert_distinct(result.posterior["noise"].values)


def test_noisy_deterministic_is_seeded_for_each_chain():
    def sample_noise(seed, cores=1):
        with pm.Model():
            pm.Deterministic("noise", mrg.Key.from_rng().normal((), avg=0 * pm.Normal("x")))
            options = dict(chains=2, cores=cores, mp_ctx="fork", random_seed=seed, **QUIET_OPTIONS)
            return pm.sample(5, tune=0, step=pm.Metropolis(), **options).posterior["noise"].values

    noise = assert_seeded(sample_noise)
    assert_distinct(noise)
    assert_same(sample_noise(1, cores=2), noise)
