"""Three networks as they were written for Theano, which `benchmarks.training` runs unedited.

Usage: training_program.py MODEL SECONDS. Prints its timings and its first losses as JSON.
"""

import json
import sys
import time

import numpy as np
import theano
import theano.tensor as T
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor.signal.pool import pool_2d

floatX = theano.config.floatX
rng = np.random.RandomState(0)
srng = MRG_RandomStreams(1)
params = []


def create_parameter(shape, fan_in=None):
    value = rng.randn(*shape) / np.sqrt(fan_in) if fan_in else np.zeros(shape)
    params.append(theano.shared(value.astype(floatX)))
    return params[-1]


def apply_dense(x, n_in, n_out):
    return T.dot(x, create_parameter((n_in, n_out), n_in)) + create_parameter((n_out,))


def apply_dropout(x):
    return x * srng.binomial(x.shape, p=0.5, dtype=floatX) * 2


def build_mlp():
    """784-800-800-10 with rectifiers and dropout, on batches of 128."""
    x = T.matrix()
    hidden = apply_dropout(T.nnet.relu(apply_dense(x, 784, 800)))
    hidden = apply_dropout(T.nnet.relu(apply_dense(hidden, 800, 800)))
    return x, apply_dense(hidden, 800, 10), rng.randn(128, 784)


def build_convnet():
    """LeNet: 20 and 50 filters of 5 x 5 with max pooling, then 500 units, on batches of 128."""
    hidden = x = T.tensor4()
    for shape in (20, 1, 5, 5), (50, 20, 5, 5):
        hidden = T.nnet.conv2d(
            hidden, create_parameter(shape, np.prod(shape[1:])), filter_shape=shape
        )
        hidden = pool_2d(hidden, (2, 2), ignore_border=True)
        hidden = T.tanh(hidden + create_parameter(shape[:1]).dimshuffle("x", 0, "x", "x"))
    hidden = apply_dropout(T.tanh(apply_dense(hidden.flatten(2), 800, 500)))
    return x, apply_dense(hidden, 500, 10), rng.randn(128, 1, 28, 28)


def build_lstm(n=128):
    """128 units over 50 steps, on batches of 32."""
    x = T.tensor3()
    recurrent = create_parameter((n, 4 * n), n)

    def step(below, h, c):
        gates = below + T.dot(h, recurrent)
        i, f, o = (T.nnet.sigmoid(gates[:, k * n : (k + 1) * n]) for k in range(3))
        c = f * c + i * T.tanh(gates[:, 3 * n :])
        return o * T.tanh(c), c

    zeros = T.zeros((x.shape[1], n))
    (h, _), _ = theano.scan(step, sequences=apply_dense(x, n, 4 * n), outputs_info=[zeros, zeros])
    return x, apply_dense(apply_dropout(h.mean(axis=0)), n, 10), rng.randn(50, 32, n)


def main(model, seconds):
    start = time.perf_counter()
    x, scores, batch = {"mlp": build_mlp, "convnet": build_convnet, "lstm": build_lstm}[model]()
    y = T.ivector()
    loss = T.nnet.categorical_crossentropy(T.nnet.softmax(scores), y).mean()
    updates = [(p, p - 0.01 * g) for p, g in zip(params, T.grad(loss, params))]  # noqa: B905
    train = theano.function([x, y], loss, updates=updates)
    labels = rng.randint(10, size=batch.shape[model == "lstm"]).astype("int32")
    batch = batch.astype(floatX)
    losses = [float(train(batch, labels))]
    compile_time = time.perf_counter() - start
    losses += [float(train(batch, labels)) for _ in range(4)]

    steps, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end:
        start = time.perf_counter()
        train(batch, labels)
        steps.append(time.perf_counter() - start)
    print(json.dumps({"compile": compile_time, "steps": steps, "losses": losses}))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
