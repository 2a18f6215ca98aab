"""Compares `Generator` with another build of mrgstreams, such as the last release.

BASELINE is a checkout whose extension is built in place. As a script, this module is the worker
for that build: each input line is either [expression, size] or "time".
"""

import json
import os
import sys
from collections.abc import Iterator
from functools import partial

import mrgstreams as mrg
from benchmarks.cases import CASES
from benchmarks.eager import SIZES, make_eager_call
from benchmarks.timing import Measurement, Options, Worker, compare_timings, make_timer


def benchmark_baseline(options: Options) -> Iterator[Measurement]:
    if "BASELINE" not in os.environ:
        return
    # Import mrgstreams from BASELINE first, and then the benchmarks from this checkout.
    program = (
        "import mrgstreams, runpy, sys; sys.path.insert(0, '.'); "
        "runpy.run_module('benchmarks.baseline', run_name='__main__')"
    )
    command, path = [sys.executable, "-P", "-c", program], os.environ["BASELINE"]
    worker = Worker(command, PYTHONPATH=path, MRGSTREAMS_NUM_THREADS=str(options.threads))
    for case in filter(options.matches_case, CASES):
        if "n=1e9" in case:  # a build that draws every trial would take days
            continue
        for n in options.sizes or SIZES:
            expression = CASES[case]["mrgstreams"]
            if worker.send_request([expression, n]):
                timer = make_timer(make_eager_call(mrg.Generator(0), expression, n))
                times = compare_timings(
                    {"mrgstreams": timer, "baseline": partial(worker.send_request, "time")}
                )
                yield Measurement("Generator", case, n, times.pop("mrgstreams"), times)


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if request == "time":
            response = timer()  # noqa: F821
        else:
            try:
                timer, response = make_timer(make_eager_call(mrg.Generator(0), *request)), True
            except (AttributeError, TypeError, ValueError):  # the baseline lacks this draw
                response = False
        print(json.dumps(response), flush=True)
