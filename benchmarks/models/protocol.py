"""The worker's side of the benchmark: warm up, wait for the driver, and then time steps."""

import json
import statistics
import sys
import time


def time_call(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def handle_requests(build_model):
    """Print the first losses; then, given a duration on stdin, print the median step.

    `build_model()` returns a function from a step index to the loss.
    """
    start = time.perf_counter()
    run_step = build_model()
    losses = [float(run_step(0))]
    first_loss_seconds = time.perf_counter() - start
    losses += [float(run_step(step)) for step in (1, 2)]
    print(json.dumps({"losses": losses, "first_loss_s": first_loss_seconds}), flush=True)

    if duration := sys.stdin.readline():
        for step in range(100):  # one epoch of the MLP, and warm-up for all
            if time_call(run_step, step) > float(duration) / 100 and step > 4:
                break
        durations, deadline = [], time.perf_counter() + float(duration)
        while not durations or time.perf_counter() < deadline:
            durations.append(time_call(run_step, len(durations)))
        print(json.dumps({"step_ms": 1e3 * statistics.median(durations)}), flush=True)
    return run_step
