"""The guide's renames, on PyTensor as it is without the launcher."""

import pytensor
import pytest

from tests.compat.differential import cases, observation
from tests.compat.differential.comparison import find_differences, load_answers

RENAMES = cases.read_renames()


@pytest.mark.parametrize("floatX", ["float32", "float64"])
def test_renamed_expressions_match_theano(floatX):
    assert len(RENAMES) > 20
    answers = load_answers()[floatX]
    with pytensor.config.change_flags(floatX=floatX, mode="FAST_COMPILE", cxx=""):
        differences = {
            old: find_differences(
                answers[old], observation.observe_expression(pytensor, new), floatX
            )
            for old, new in RENAMES.items()
        }
    assert not {old: problems for old, problems in differences.items() if problems}
