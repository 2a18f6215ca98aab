"""The table of distributions that parametrizes the tests.

Each module here lists the distributions of one family as `SPECS`, and is discovered
automatically. `schema.Distribution` documents the fields. To test one: `pytest
tests/distributions -k gamma`. A new distribution also needs an entry in
mrgstreams/cli/known_answers.py, which `python -m tools.record_known_answers` records.

DISTRIBUTIONS maps names to distributions. DRAWS maps names to small calls of every distribution;
`DRAWS[name](sampler, **options)` makes one.
"""

import pkgutil
from importlib import import_module

from tests.distribution_cases.categorical import WEIGHTS
from tests.distribution_cases.schema import Call, Distribution, Invalid

__all__ = [
    "DISTRIBUTIONS",
    "DRAWS",
    "SIZE",
    "WEIGHTS",
    "Call",
    "Distribution",
    "Invalid",
    "select_names",
]

SIZE = (31, 11)  # odd, and more than one round of the default substreams

_FAMILIES = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "schema"]
_SPECS = [
    distribution
    for family in _FAMILIES
    for distribution in import_module(f"{__name__}.{family}").SPECS
]
DISTRIBUTIONS = {distribution.name: distribution for distribution in _SPECS}
assert len(DISTRIBUTIONS) == len(_SPECS), "two distributions have the same name"


def _generate_calls(distribution):
    yield distribution.name, distribution.make_call(SIZE)
    if distribution.array_names:
        yield (
            f"{distribution.name}, arrays",
            distribution.make_call(SIZE, distribution.mix_cases(SIZE)),
        )
    if distribution.is_continuous:
        column = distribution.make_call(SIZE, distribution.mix_cases((SIZE[0], 1))).arguments
        yield (
            f"{distribution.name}, float32",
            Call(distribution, column | {"dtype": "float32", "nstreams": 3}),
        )
    for number, arguments in enumerate(distribution.examples, 1):
        yield (
            f"{distribution.name}, example {number}",
            Call(distribution, distribution.fixed | arguments),
        )


DRAWS = {name: call for distribution in _SPECS for name, call in _generate_calls(distribution)}


def select_names(condition):
    """Return the names of the distributions that satisfy `condition`."""
    return [name for name, distribution in DISTRIBUTIONS.items() if condition(distribution)]
