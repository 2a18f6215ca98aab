"""Records what the real Theano gives for the cases in tests/compat/nnet/cases.py.

Run `$python -m tools.record_nnet` from the project's root, with Theano's Python and a BLAS.
"""

import json
from pathlib import Path

import numpy as np
import theano

from tests.compat.nnet.cases import CASES, evaluate

ANSWERS = Path("tests/data/theano-nnet.npz")


def compile_only_nnet() -> None:
    """Programs ran the C of these ops. The others agree with their Python, which is faster."""
    make_thunk = theano.Op.make_thunk

    def choose(op, node, storage_map, compute_map, no_recycling, impl=None):
        is_subject = type(op).__module__.endswith(("pool", "neighbours", "corr", "nnet.conv"))
        return make_thunk(
            op, node, storage_map, compute_map, no_recycling, None if is_subject else "py"
        )

    theano.Op.make_thunk = choose


def main() -> None:
    compile_only_nnet()
    modes = theano.Mode("vm", None), theano.Mode("vm", "fast_run").excluding("fusion", "inplace")
    index, numbers = {}, []
    for floatX in "float32", "float64":
        theano.config.floatX = floatX
        for name in CASES:
            arrays, patterns = evaluate(theano, name, *modes)
            layout = []
            for array in arrays:
                layout.append([array.dtype.name, array.shape, len(numbers)])
                numbers.extend(array.ravel().tolist())
            index[f"{floatX} {name}"] = {"arrays": layout, "patterns": patterns}
    np.savez_compressed(ANSWERS, index=json.dumps(index).encode(), numbers=numbers)


if __name__ == "__main__":
    main()
