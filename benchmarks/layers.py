"""Times each kind of convolution and pooling, forward and backward, against Theano's C.

Set THEANO_PYTHON to the interpreter that tools/install_theano.sh prints. Theano must find a BLAS.
Memory is the peak of the arrays that one call allocates, as `tracemalloc` reports it.
"""

import json
import os
import subprocess
import sys
import timeit
import tracemalloc

import numpy as np

# The shape of the images, and the shape of the filters or the pooling window, with options.
CASES = {
    "3 x 3": ((32, 64, 32, 32), (64, 64, 3, 3), {"border_mode": "half"}),
    "1 x 1": ((32, 128, 16, 16), (64, 128, 1, 1), {}),
    "5 x 5, one channel": ((64, 1, 28, 28), (20, 1, 5, 5), {}),
    "5 x 5, stride 2": ((32, 32, 32, 32), (64, 32, 5, 5), {"subsample": (2, 2)}),
    "dilated": ((16, 32, 32, 32), (32, 32, 3, 3), {"filter_dilation": (2, 2)}),
    "depthwise": ((16, 64, 32, 32), (64, 1, 3, 3), {"num_groups": 64}),
    "text": ((50, 1, 64, 300), (100, 1, 4, 300), {}),
    "small": ((4, 4, 8, 8), (4, 4, 3, 3), {}),
    "3-D": ((4, 8, 16, 16, 16), (16, 8, 3, 3, 3), {}),
    "max 2 x 2": ((32, 64, 32, 32), (2, 2), {}),
    "max 3 x 3, stride 2": ((32, 64, 32, 32), (3, 3), {"stride": (2, 2)}),
    "max 13 x 13, stride 1": ((1, 16, 112, 112), (13, 13), {"stride": (1, 1)}),
    "average 2 x 2": ((32, 64, 32, 32), (2, 2), {"mode": "average_exc_pad"}),
    "global average": ((32, 256, 8, 8), (8, 8), {"mode": "average_exc_pad"}),
}


def measure_case(image_shape, shape, options):
    """Return the seconds and peak bytes of one forward and backward pass."""
    import theano
    from theano.tensor import nnet
    from theano.tensor.signal.pool import pool_2d

    rng = np.random.RandomState(0)
    inputs = [theano.shared(rng.rand(*image_shape).astype("float32"))]
    if len(shape) == 2:
        output = pool_2d(inputs[0], shape, True, **options)
    else:
        inputs.append(theano.shared(rng.rand(*shape).astype("float32")))
        output = (nnet.conv2d if len(shape) == 4 else nnet.conv3d)(*inputs, **options)
    cotangent = theano.shared(rng.rand(*output.eval().shape).astype("float32"))
    known_grads = {output: theano.tensor.patternbroadcast(cotangent, output.broadcastable)}
    function = theano.function([], [output, *theano.grad(None, inputs, known_grads=known_grads)])
    seconds = min(timeit.repeat(function, number=1, repeat=7))
    tracemalloc.start()
    function()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak_bytes


def main():
    if sys.argv[1:] == ["worker"]:
        print(json.dumps({name: measure_case(*case) for name, case in CASES.items()}))
        return
    theano_python = os.environ.get("THEANO_PYTHON") or sys.exit(__doc__)
    expected, actual = (
        json.loads(subprocess.check_output([*python, __file__, "worker"]))
        for python in ([theano_python], [sys.executable, "-m", "mrgstreams", "run"])
    )
    print(
        "| Layer | Time, ms | Speedup over Theano | Memory, relative to Theano |\n|---|---|---|---|"
    )
    for name, (seconds, peak_bytes) in actual.items():
        speedup, memory = expected[name][0] / seconds, peak_bytes / expected[name][1]
        print(f"| {name} | {seconds * 1e3:.2f} | {speedup:.2f} | {memory:.2f} |")


if __name__ == "__main__":
    main()
