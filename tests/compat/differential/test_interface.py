"""Every exported tensor name and operator against the real Theano's recorded answers."""

import re

import pytest

from mrgstreams.compat.exports import resolve_exports
from tests.compat.differential import cases, observation
from tests.compat.differential.comparison import find_differences, load_answers

# Each expected difference, by the prefix of its message. docs/theano-interface.md lists them too.
EXPECTED_DIFFERENCES = {
    # PyTensor knows that an axis has length 1, where Theano did not.
    **dict.fromkeys(
        [
            *("T.as_tensor((n,))", "T.eye(1)", "T.arange(1)", "v.shape", "T.stack([s])"),
            *("T.specify_shape(thin, (1, 3))", "T.split(x, [1, 2], 2, axis=1)"),
            "x[np.array([True, False])]",
            "theano.scan(lambda h: h * s, outputs_info=v, n_steps=1)[0]",
        ],
        "outputs broadcastable",
    ),
    # Theano was wrong: a float64 gradient of a float32, of the wrong shape, or of other values.
    **dict.fromkeys(["T.log10(p)", "p.log10()", "T.batched_dot(i, f)"], "gradients dtype"),
    **dict.fromkeys(
        ["T.alloc(thin, n, 3)", "T.inc_subtensor(sq[k], thin)", "T.set_subtensor(x[:, :], thin)"],
        "gradients",
    ),
    "T.permute_row_elements(x, [2, 0, 1], 1)": "gradients value",
    "x.var(ddof=1)": ("outputs value", "gradients value"),
    # Theano's Python code returned another dtype or rank than it declared. PyTensor 3.4 does too.
    **dict.fromkeys(["i8.cumsum(0)", "i8.cumprod(0)"], "outputs dtype ['int8', 'int64']"),
    "E.cumsum(b)": ("outputs dtype ['bool', 'int64']", "outputs value"),
    "L.tensorsolve(sq, v)": "outputs broadcastable",
    # The answers are from Theano's Python code, where 1 // 0.1 is 9. In its C, as here, it is 10.
    **dict.fromkeys(
        ["f // 0.1", "T.int_div(f, 0.1)", "T.floor_div(f, 0.1)", "T.divmod(f, 0.1)"],
        "outputs value",
    ),
    # At a tie Theano followed the first maximum, though its gradient followed them all.
    "G.Rop(x.max(1), x, y)": ("outputs value", "gradients value"),
    # PyTensor does not support these.
    "T.join(n - 1, x, y)": "TypeError",
    "x.max(axis=T.constant(1))": "TypeError",
    "T.addbroadcast(x, 0)": "ValueError became",
}
GROUPS = {**cases.GROUPS, "errors": cases.ERROR_CASES}


@pytest.fixture(scope="module")
def answers():
    return load_answers()


@pytest.mark.filterwarnings("ignore::mrgstreams.compat.notices.TheanoWarning")
@pytest.mark.filterwarnings("ignore:`axes` should not be `None`")  # NumPy, about PyTensor's FFT
@pytest.mark.parametrize("floatX", ["float32", "float64"])
@pytest.mark.parametrize("group", GROUPS)
def test_expressions_match_theano(theano, answers, group, floatX):
    failures = []
    with theano.change_flags(floatX=floatX, mode="Mode", linker="numpy", optimizer="None"):
        for case in GROUPS[group]:
            expected = answers[floatX][case]
            if "error" not in expected or group == "errors":
                problems = find_differences(
                    expected, observation.observe_expression(theano, case), floatX
                )
                prefixes = EXPECTED_DIFFERENCES.get(case, ())
                failures += [f"{case}: {p}" for p in problems if not p.startswith(prefixes)]
    assert not failures, "\n".join(failures)


def test_nearly_every_case_has_recorded_value(answers):
    for table in answers.values():
        unanswered = {case for case, answer in table.items() if "error" in answer}
        assert unanswered >= set(cases.ERROR_CASES)
        assert len(unanswered - set(cases.ERROR_CASES)) < len(table) // 30


@pytest.mark.parametrize(
    "module", ["tensor", "tensor.extra_ops", "tensor.nlinalg", "tensor.slinalg", "gradient"]
)
def test_every_exported_function_has_case(theano, answers, module):
    answered = [case for case, answer in answers["float64"].items() if "error" not in answer]
    used = set(re.findall(r"\w+", " ".join(answered)))
    unused = {name for name, _ in resolve_exports(f"theano.{module}") if name.islower()} - used
    assert unused <= {"config", "numpy", "numeric_grad", "disconnected_type"} | {
        *("grad_undefined", "grad_not_implemented"),  # for an op's own gradient
    }


@pytest.mark.parametrize(
    ("case", "changed"),
    [
        ("T.maximum(x, 0)", "T.switch(x > 0, x, 0)"),  # only the gradient at 0
        ("f * 0.1", "f * np.float32(0.1)"),
        ("T.unbroadcast(row, 0)", "row"),
        ("x.shape[-1]", "x.shape[-1:]"),
    ],
)
def test_comparison_detects_planted_difference(theano, answers, case, changed):
    assert find_differences(
        answers["float64"][case], observation.observe_expression(theano, changed), "float64"
    )
