"""Starts long draws in sequence, for test_process.py to interrupt.

It prints the name of each draw when it starts, and its outcome when it ends.
"""

import signal

import numpy as np
import pytensor
from numpy.lib.stride_tricks import sliding_window_view

import mrgstreams as mrg
from mrgstreams.engine import kernel

ROWS = sliding_window_view(np.linspace(1, 2, 2 * 10**5), 10**5)  # 1e10 weights, in 2 MB
LONG_DRAWS = {
    "elements": lambda g: g.truncated_normal(2**29, dtype="float16"),
    "one substream": lambda g: g.binomial((2**30,), p=0.5, dtype="bool", nstreams=1),
    "rows=": lambda g: g.normal((10**6, 2**28), dtype="float16", rows=[5, 9]),
    "counts": lambda g: g.poisson(2**29, lam=20, dtype="uint8"),
    "many weights": lambda g: g.multinomial(n=1, pvals=ROWS[: 10**4], dtype="bool"),
    "logits": lambda g: g.categorical(logits=ROWS),
    "many choices": lambda g: g.choice(size=2**28, p=ROWS[0, :30_000], dtype="int16"),
    "distinct choices": lambda g: g.choice(size=10**5, p=ROWS[:1000], replace=False, dtype="int32"),
    "many permutations": lambda g: g.permutation(2**22, n=100, dtype="int8"),
    "one permutation": lambda g: g.permutation(n=2**28, dtype="int32"),
}


def run_interruptible(name, sampler, draw, *arguments):
    before = sampler.get_state()
    try:
        print(name, flush=True)
        draw(*arguments)
        outcome = "finished"
    except KeyboardInterrupt:
        after = sampler.get_state()
        is_unchanged = all(np.array_equal(before[key], after[key]) for key in before)
        outcome = "stopped" if is_unchanged else "stopped, but advanced the state"
    print(outcome, flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    generator = mrg.Generator(1)
    for threads in (1, 2):
        kernel.configure(kernel.INSTRUCTION_SETS[0], threads)
        for name, draw in LONG_DRAWS.items():
            run_interruptible(f"{name}, on {threads} threads", generator, draw, generator)
    assert np.array_equal(generator.normal(10**6), mrg.Generator(1).normal(10**6))

    srng = mrg.MRG_RandomStreams(1)
    trials = pytensor.shared(1)
    for mode in ("FAST_COMPILE", "CVM", "NUMBA"):
        f = pytensor.function([], srng.multinomial(n=trials, pvals=[0.5, 0.5]), mode=mode)
        trials.set_value(1)
        f()
        trials.set_value(10**11)
        run_interruptible(f"Theano's multinomial, under {mode}", srng, f)
