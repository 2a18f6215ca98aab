"""The real NVRTC on the kernels. No GPU is needed."""

import re
import shutil

import pytest

from benchmarks.instructions import count_instructions_per_element
from mrgstreams.cli import main
from mrgstreams.engine import kernel
from mrgstreams.engine.cuda import compiler
from mrgstreams.engine.cuda.compiler import ModuleKey

nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
pytestmark = pytest.mark.skipif(hasattr(nvrtc, "is_fake"), reason="needs the real NVRTC")


@pytest.mark.parametrize(
    "key",
    [
        ModuleKey("gamma_f32", "float16", ("bfloat16", None), has_inner_axes=True),
        ModuleKey("normal_f64", "float64", (None, "int8"), has_rows=True),
        ModuleKey("integers", "int8", ("int64", "bool")),
    ],
    ids=lambda key: key.distribution,
)
def test_array_variants_compile_without_warnings_or_spills(key):
    _, log = compiler.compile_cubin(key, "sm_90", "--ptxas-options=-v")
    assert "warning" not in log and set(re.findall(r"(\d+) bytes spill", log)) == {"0"}, log


def test_only_serial_distributions_lack_kernels():
    compiled = {key.distribution for key in compiler.list_representative_keys()}
    missing = kernel.DISTRIBUTIONS.keys() - compiled
    assert {name for name in missing if "distinct_picks" not in name} == {"covariance_factor"}


def test_compile_command_reports_nvrtc_errors(capsys):
    assert main(["check", "--compile", "no_such_architecture"]) == 1
    assert "gpu-architecture" in capsys.readouterr().out


@pytest.mark.skipif(not shutil.which("nvdisasm"), reason="needs nvdisasm")
@pytest.mark.parametrize(("distribution", "limit"), [("uniform_f32", 28), ("normal_f32", 60)])
def test_instructions_per_element(distribution, limit):
    assert 15 < count_instructions_per_element(distribution, "float32") <= limit
