"""Compiles every Theano function with the XLA linker, and also lowers each program for CUDA.

A CUDA program with a host callback is an error. At exit, the ops that ran on the host are listed.

Usage: python -m tools.xla_audit run SCRIPT [ARGUMENTS]   (as for `python -m mrgstreams`)
       python -m pytest -p tools.xla_audit ...
"""

import atexit
import os
import re
import runpy
from collections import Counter

from mrgstreams.compat import configuration
from mrgstreams.linkers.xla import executor
from mrgstreams.linkers.xla.program import trace_program

# Where Theano's recorded answers, from its Python linker, are not the only right ones.
EXPECTED_DIFFERENCES = {
    # The Python linker returns another dtype than the declared one, which XLA keeps.
    "L.lstsq()(sq.astype(x.dtype), x.T, 1e-6)[0]": "outputs dtype",
}

targets, host_ops, callbacks = Counter(), Counter(), []


def trace_and_audit(stage, inputs, platform, deterministic):
    program, traced = trace_program(stage, inputs, "cuda", deterministic)
    for node, reason in program.host_nodes.items():
        host_ops[f"{type(node.op).__name__}: {reason[:100]}"] += 1
    if traced is not None:
        text = traced.lower(lowering_platforms=("cuda",)).as_text()
        names = set(re.findall(r"custom_call @(\w+)", text))
        targets.update(["(programs)", *names])
        callbacks.extend(name for name in names if "callback" in name)
    return trace_program(stage, inputs, platform, deterministic)


def pytest_collection_modifyitems(items):
    for module in {item.module for item in items}:
        getattr(module, "EXPECTED_DIFFERENCES", {}).update(EXPECTED_DIFFERENCES)


@atexit.register
def print_report():
    print("lowered for CUDA:", dict(targets))
    for description, count in sorted(host_ops.items()):
        print(f"host: {count} x {description}")
    if callbacks or not targets:
        print(f"expected CUDA programs with no host callback, got {callbacks}", flush=True)
        os._exit(1)


executor.trace_program = trace_and_audit
configuration.is_xla_selected = lambda: True

if __name__ == "__main__":
    runpy.run_module("mrgstreams", run_name="__main__", alter_sys=True)
