"""The checks of PyTensor's internals at import, and the cost of compiling."""

import cProfile
import pstats
import re

import pytensor
import pytest
from pytensor.compile.mode import Mode

import mrgstreams as mrg
from mrgstreams.ops import internals
from tests.helpers import scan


@pytest.mark.parametrize(
    ("target", "replacement", "message"),
    [
        ("pytensor.graph.replace._vectorize_node", None, "_vectorize_node"),
        ("pytensor.tensor.blockwise.vectorize_node_fallback", None, "vectorize_node_fallback"),
        ("pytensor.compile.ops.DeepCopyOp._f16_ok", None, "_f16_ok"),
        ("pytensor.compile.aliasing.Supervisor.on_attach", lambda *_: None, "_supervisor"),
        ("mrgstreams.ops.internals.Scan.pullback", lambda: None, "gradient scan"),
        ("mrgstreams.ops.scan.steps.SCAN_CODE", scan.__code__, "local variables"),
        ("mrgstreams.ops.scan.layout.expand_empty", lambda first, n: first, "initializes a buffer"),
    ],
)
def test_broken_assumption_raises_import_error(monkeypatch, target, replacement, message):
    internals.check_assumptions()
    monkeypatch.setattr(target, replacement)
    version = re.escape(pytensor.__version__)
    with pytest.raises(ImportError, match=f"PyTensor {version} .*{message}"):
        internals.check_assumptions()


@pytest.mark.filterwarnings("ignore:.*no_default_updates")
def test_ignored_default_update_raises_import_error(monkeypatch):
    function = pytensor.function
    monkeypatch.setattr(
        pytensor, "function", lambda *a, **k: function(*a, **k, no_default_updates=True)
    )
    with pytest.raises(ImportError, match="default_update"):
        internals.check_assumptions()


def count_compile_calls(count, is_in_scan):
    srng = mrg.MRG_RandomStreams.from_seed(1)

    def create_draws():
        return [srng.uniform((3,)) for _ in range(count)]

    with cProfile.Profile() as profile:
        outputs = scan(create_draws, n_steps=3)[0] if is_in_scan else create_draws()
        pytensor.function([], outputs, mode=Mode("py", "fast_run"))
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(("is_in_scan", "count"), [(False, 50), (True, 10)])
def test_compile_work_is_linear_in_draw_count(is_in_scan, count):
    count_compile_calls(2, is_in_scan)
    assert count_compile_calls(4 * count, is_in_scan) < 5 * count_compile_calls(count, is_in_scan)
