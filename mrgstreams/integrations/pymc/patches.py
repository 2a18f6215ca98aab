"""Importing this module patches PyMC, which has no hooks for third-party random state.

PyMC compiles a step method's functions once, seeds them from entropy, and copies them to each
chain, so chains would share noise. No patch affects a model that has none of our draws.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial, wraps
from types import ModuleType
from typing import Any

import numpy as np
import pytensor
from pymc.backends.ndarray import NDArray
from pymc.data import MinibatchIndexRV
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.model.core import ValueGradFunction
from pymc.pytensorf import PointFunc, makeiter
from pymc.sampling import mcmc
from pymc.sampling.parallel import ParallelSampler
from pymc.sampling.population import PopulationStepper
from pymc.smc.parallel import ParallelSMCSampler
from pymc.step_methods.arraystep import GradientSharedStep
from pymc.step_methods.compound import BlockedStep, CompoundStep
from pymc.variational import opvi
from pytensor.compile import Function, SharedVariable
from pytensor.graph.basic import Variable
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import graph_inputs, toposort
from pytensor.link.jax.linker import JAXLinker
from pytensor.tensor.random.type import RandomGeneratorType

from mrgstreams.ops.key_words import KeyWords
from mrgstreams.ops.state import StateVariable
from mrgstreams.ops.updates import NoiseReuseError

# Inspection. An `owner` is a step method, an SMC kernel, or a list of those or of functions.


def _find_functions(owner: object) -> Iterator[Function]:
    for value in owner if isinstance(owner, list | tuple) else vars(owner).values():
        if isinstance(value, Function):
            yield value
        elif isinstance(value, PointFunc):
            yield value.f
        elif isinstance(value, list | tuple | BlockedStep | CompoundStep | ValueGradFunction):
            yield from _find_functions(value)


def _has_key_draw(outputs: Sequence[Variable]) -> bool:
    """Return whether the graph of `outputs` has a `Key.from_rng()`, in an inner graph too."""
    return any(
        isinstance(op, KeyWords)
        or (isinstance(op, HasInnerGraph) and _has_key_draw(op.inner_outputs))
        for op in (node.op for node in toposort(outputs))
    )


def _has_state(outputs: Sequence[Variable], inputs: Sequence[Variable] = ()) -> bool:
    """Return whether `outputs` depend on a `StateVariable` other than through `inputs`."""
    roots = graph_inputs(outputs, blockers=inputs)
    return any(isinstance(root, StateVariable) and root not in inputs for root in roots)


def _find_key_functions(owner: object) -> list[Function]:
    return [f for f in _find_functions(owner) if _has_key_draw(f.maker.fgraph.outputs)]


def _find_generators(function: Function) -> list[SharedVariable]:
    variables = (spec.variable for spec in function.maker.inputs)
    shared = (variable for variable in variables if isinstance(variable, SharedVariable))
    return [variable for variable in shared if isinstance(variable.type, RandomGeneratorType)]


def _advances_state(owner: object) -> bool:
    return any(
        isinstance(spec.variable, StateVariable) and spec.update is not None
        for function in _find_functions(owner)
        for spec in function.maker.inputs
    )


# Seeding


def _seed_keys(step: BlockedStep, rng: np.random.Generator, *args: Any, **kwargs: Any) -> None:
    """Seed each `Key.from_rng()` of `step` from its chain's `rng`."""
    for function in _find_key_functions(step):
        if isinstance(function.maker.linker, JAXLinker):
            raise NoiseReuseError(
                "PyTensor cannot reseed a function that JAX has compiled, so chains would share "
                "the noise of Key.from_rng; sample with another backend"
            )
        for generator in _find_generators(function):
            generator.set_value(rng.spawn(1)[0], borrow=True)


def _seed_traces(
    *, traces: Sequence[object], rngs: Sequence[np.random.Generator], **kwargs: Any
) -> None:
    """Give the `Deterministic` variables of each chain generators that follow from its seed."""
    for trace, rng in zip(traces, rngs, strict=True):
        if isinstance(trace, NDArray) and _find_key_functions([trace.fn]):
            seeds = copy.deepcopy(rng)  # the chain's own draws must not change
            swap = {
                generator: pytensor.shared(np.random.default_rng(seeds.integers(2**63, size=2)))
                for generator in _find_generators(trace.fn)
            }
            trace.fn = trace.fn.copy(swap=swap)


def _append_key_words(
    find_ignored_inputs: Callable[[Sequence[Variable]], list[Variable]], terms: Sequence[Variable]
) -> list[Variable]:
    """Keep keys outside ADVI's scan over samples, where their generators could not be updated."""
    words = [node.outputs[1] for node in toposort(terms) if isinstance(node.op, KeyWords)]
    return find_ignored_inputs(terms) + words


# Validation


def _validate_no_states(owner: object) -> None:
    if _advances_state(owner):
        raise NoiseReuseError(
            "chains in separate processes would start from copies of one MRG_RandomStreams state, "
            "and so share their noise. Draw from Key.from_rng(), which is seeded for each chain, "
            "or pass cores=1"
        )


def _validate_no_keys(owner: object, chain_description: str) -> None:
    """Validate functions that `_seed_keys` cannot seed separately in each process."""
    if _find_key_functions(owner):
        raise NoiseReuseError(
            f"{chain_description} use a single compiled function, so in separate processes would "
            "share the noise of Key.from_rng; pass cores=1"
        )


def _validate_sampler(
    sampler: ParallelSampler, *, step_method: object, zarr_chains: Any = None, **kwargs: Any
) -> None:
    # Other trace backends compute their deterministics in the parent process.
    trace_functions = [chain.fn for chain in zarr_chains or ()]
    _validate_no_keys(trace_functions, "the chains of a ZarrTrace")
    _validate_no_states([step_method, trace_functions])


def _validate_smc(sampler: ParallelSMCSampler, *, kernel: object, **kwargs: Any) -> None:
    _validate_no_states(kernel)  # PyMC itself seeds the generators of each chain


def _validate_population(
    stepper: PopulationStepper, steppers: list[BlockedStep], parallelize: bool, **kwargs: Any
) -> None:
    if parallelize:
        _validate_no_states(steppers)
        _validate_no_keys(steppers, "the chains of a population")


def _validate_custom_dist(
    op: SymbolicRandomVariable,
    inputs: Sequence[Variable],
    outputs: Sequence[Variable],
    *args: Any,
    **kwargs: Any,
) -> None:
    if _has_state(outputs, inputs):
        raise NoiseReuseError(
            "PyMC can neither seed nor advance the state of an MRG_RandomStreams inside a "
            "distribution. In CustomDist(dist=...), draw from Key.from_rng()"
        )


def _validate_log_density(
    step: GradientSharedStep, result: None, *args: Any, **kwargs: Any
) -> None:
    if _advances_state(step) or _find_key_functions(step):
        raise NoiseReuseError(
            f"{type(step).__name__} needs a deterministic log density, but this one has a draw "
            "with new noise at each evaluation, so the step size would shrink to 0. Model the "
            "noise as a random variable, draw from a Key of a constant seed, or use pm.fit"
        )


def _validate_sample_node(
    approximation: opvi.Approximation,
    result: Variable | list[Variable],
    node: object,
    size: object = None,
    *args: Any,
    **kwargs: Any,
) -> None:
    outputs = makeiter(result)
    if size not in (None, 1) and (_has_state(outputs) or _has_key_draw(outputs)):
        raise NoiseReuseError(
            f"sample_node(size={size}) would give all of its samples the same noise. Leave size "
            "out and evaluate the result once for each, or make the node a Deterministic and use "
            "sample"
        )


# Patching


def _call_before(owner: type | ModuleType, name: str, callback: Callable[..., None]) -> None:
    """Make the function `owner.name` first call `callback` with its arguments."""
    function = getattr(owner, name)

    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        callback(*args, **kwargs)
        return function(*args, **kwargs)

    setattr(owner, name, wrapper)


def _call_after(cls: type, method_name: str, callback: Callable[..., None]) -> None:
    """Make the method end by calling `callback` with `self`, the result and its other arguments."""
    method = getattr(cls, method_name)

    @wraps(method)
    def wrapper(self: object, *args: Any, **kwargs: Any) -> Any:
        result = method(self, *args, **kwargs)
        callback(self, result, *args, **kwargs)
        return result

    setattr(cls, method_name, wrapper)


_call_before(BlockedStep, "setup_chain", _seed_keys)
for _name in ("_sample_many", "_mp_sample", "_sample_population"):
    _call_before(mcmc, _name, _seed_traces)
_call_before(ParallelSampler, "__init__", _validate_sampler)
_call_before(ParallelSMCSampler, "__init__", _validate_smc)
_call_before(PopulationStepper, "__init__", _validate_population)
_call_before(SymbolicRandomVariable, "__init__", _validate_custom_dist)
_call_after(GradientSharedStep, "__init__", _validate_log_density)
_call_after(opvi.Approximation, "sample_node", _validate_sample_node)
opvi._known_scan_ignored_inputs = partial(_append_key_words, opvi._known_scan_ignored_inputs)
MinibatchIndexRV.register(KeyWords)  # the only random variable that PyMC allows in a log density
