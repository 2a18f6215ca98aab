"""Tight Python loops under `--python2`, against the real Python 2.7.

    python -m benchmarks.python2_loops PYTHON2

PYTHON2 needs NumPy. A speed of 1 is that of Python 2.7.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

ROUND_COUNT = 3
PROGRAM = """
import time
import numpy as np
N = 200000

def integer_arithmetic():
    total = 0
    for i in xrange(N):
        total += i * 3 / 2 % 7
        if total > 1000:
            total -= 1000

def float_arithmetic(x=0.5, rate=0.001):
    for i in xrange(N):
        x = x - rate * (x * x - 2.0) + x / (i + 1)

def list_indexing():
    a, total = range(N), 0
    for i in range(1, len(a)):
        a[i] = a[i - 1] + 1
        total += a[i] * a[i - 1]

def word_counts():
    counts = {}
    for line in ["the quick brown fox jumps"] * (N / 5):
        for word in line.split():
            if word != "fox":
                counts[word] = counts.get(word, 0) + 1

class Accumulator(object):
    total = 0.0
    def add(self, value):
        self.total += value * 0.5

def method_calls():
    accumulator = Accumulator()
    for i in xrange(N):
        accumulator.add(i)

def builtin_calls():
    best = 0
    for i in xrange(N):
        best = max(best, min(int(i * 0.5), 99))

def array_elements():
    a = np.ones((N / 100, 100))
    for i in xrange(N / 100):
        for j in xrange(1, 100):
            a[i, j] = a[i, j - 1] * 0.5 + 1

def small_arrays():
    w = np.ones(10, "float32")
    for i in xrange(N / 10):
        w = w - 0.01 * w

for case in (integer_arithmetic, float_arithmetic, list_indexing, word_counts, method_calls,
             builtin_calls, array_elements, small_arrays):
    start = time.clock()
    case()
    print case.__name__, time.clock() - start
"""


def measure_cases(command: list[str]) -> dict[str, float]:
    """Return the processor time in seconds of each case, in one run of `command`."""
    lines = subprocess.check_output(command, text=True).splitlines()
    return {name: float(seconds) for name, seconds in map(str.split, lines)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python2")
    interpreters = [
        [parser.parse_args().python2],
        [sys.executable, "-m", "mrgstreams", "run", "--python2"],
    ]
    with tempfile.TemporaryDirectory() as directory:
        script = Path(directory, "loops.py")
        script.write_text(PROGRAM)
        rounds = [
            [measure_cases([*interpreter, str(script)]) for interpreter in interpreters]
            for _ in range(ROUND_COUNT)
        ]
    print(f"{'case':20}{'Python 2.7':>12}{'--python2':>12}{'speed':>8}")
    for name in rounds[0][0]:
        reference, actual = (min(each[side][name] for each in rounds) for side in (0, 1))
        print(f"{name:20}{reference * 1e3:9.1f} ms{actual * 1e3:9.1f} ms{reference / actual:8.2f}")


if __name__ == "__main__":
    main()
