"""The models in Theano's idiom. Usage: python -m mrgstreams run theano_models.py MODEL [small]"""

import json
import sys

import numpy as np
import theano
import theano.tensor as T
from protocol import handle_requests, time_call
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor.signal.pool import pool_2d

rng = np.random.RandomState(0)
streams = MRG_RandomStreams(1)
parameters = []


def scale_width(width):
    return 8 if "small" in sys.argv else width


def create_parameter(shape, fan_in=None, value=0.0):
    values = rng.randn(*shape) / np.sqrt(fan_in) if fan_in else np.full(shape, value)
    parameters.append(theano.shared(values.astype("float32")))
    return parameters[-1]


def apply_dense(x, input_width, width):
    weights = create_parameter((input_width, width), input_width)
    return T.dot(x, weights) + create_parameter((width,))


def apply_dropout(x, rate=0.5):
    return x * streams.binomial(x.shape, p=1 - rate, dtype="float32") / np.float32(1 - rate)


def apply_batch_normalization(x, width):
    scale, offset = (create_parameter((width,), value=v).dimshuffle(0, "x", "x") for v in (1, 0))
    mean, variance = x.mean((0, 2, 3), keepdims=True), x.var((0, 2, 3), keepdims=True)
    return (x - mean) * (scale / T.sqrt(variance + 1e-4)) + offset


def apply_lstm(x, width):
    """`x` has the shape (time, batch, width)."""

    def step(projected, hidden, cell, weights):
        gates = projected + T.dot(hidden, weights)
        enter, forget, candidate, emit = (gates[:, i * width : (i + 1) * width] for i in range(4))
        cell = T.nnet.sigmoid(forget) * cell + T.nnet.sigmoid(enter) * T.tanh(candidate)
        return T.nnet.sigmoid(emit) * T.tanh(cell), cell

    initial, weights = T.zeros((x.shape[1], width)), create_parameter((width, 4 * width), width)
    return theano.scan(step, apply_dense(x, width, 4 * width), [initial, initial], weights)[0][0]


def compile_classifier(inputs, logits, labels, **options):
    """Minimize the cross-entropy with Nesterov momentum."""
    loss, updates = T.nnet.categorical_crossentropy(T.nnet.softmax(logits), labels).mean(), []
    for parameter, gradient in zip(parameters, T.grad(loss, parameters), strict=True):
        velocity = theano.shared(np.zeros_like(parameter.get_value()))
        next_velocity = 0.9 * velocity - 0.001 * gradient
        updates.append((velocity, next_velocity))
        updates.append((parameter, parameter + 0.9 * next_velocity - 0.001 * gradient))
    return theano.function(inputs, loss, updates=updates, **options)


def build_mlp():
    """784-2048-2048-2048-10 with dropout; batches of 256, sliced from a shared data set."""
    x, y, index, width = T.matrix(), T.ivector(), T.lscalar(), scale_width(2048)
    data = theano.shared(rng.rand(25600, 784).astype("float32"))
    labels = theano.shared(rng.randint(10, size=25600).astype("int32"))
    hidden = apply_dropout(x, 0.2)
    for input_width in 784, width, width:
        hidden = apply_dropout(T.nnet.relu(apply_dense(hidden, input_width, width)))
    rows = slice(index * 256, (index + 1) * 256)
    givens = {x: data[rows], y: labels[rows]}
    train = compile_classifier([index], apply_dense(hidden, width, 10), y, givens=givens)
    return lambda step: train(step % 100)


def build_convnet():
    """Six 3 x 3 convolutions of 128 to 512 filters with batch normalization; 128 x 3 x 32 x 32."""
    x, y, batch_size = T.tensor4(), T.ivector(), scale_width(128)
    hidden, channel_count = x, 3
    for width in map(scale_width, (128, 256, 512)):
        for _ in range(2):
            filters = create_parameter((width, channel_count, 3, 3), 9 * channel_count)
            hidden, channel_count = T.nnet.conv2d(hidden, filters, border_mode="half"), width
            hidden = T.nnet.relu(apply_batch_normalization(hidden, width))
        hidden = apply_dropout(pool_2d(hidden, (2, 2), ignore_border=True), 0.25)
    width = scale_width(1024)
    hidden = apply_dropout(T.nnet.relu(apply_dense(hidden.flatten(2), 16 * channel_count, width)))
    train = compile_classifier([x, y], apply_dense(hidden, width, 10), y)
    images = rng.randn(batch_size, 3, 32, 32).astype("float32")
    labels = rng.randint(10, size=batch_size).astype("int32")
    return lambda step: train(images, labels)


def build_lstm():
    """Two LSTM layers of 512 with dropout, and 10,000 words; batches of 64 x 35."""
    x, y, width, word_count = T.imatrix(), T.ivector(), scale_width(512), scale_width(10000)
    hidden = create_parameter((word_count, width), 1)[x]
    for _ in range(2):
        hidden = apply_lstm(apply_dropout(hidden), width)
    logits = apply_dense(apply_dropout(hidden).reshape((-1, width)), width, word_count)
    train = compile_classifier([x, y], logits, y)
    words = rng.randint(word_count, size=(60, 64)).astype("int32")
    return lambda step, length=35: train(words[:length], words[1 : length + 1].ravel())


def build_vae():
    """784-500-50-500-784 with binarized inputs, 50 importance samples and Adam; batches of 100."""
    x, width, sample_count = T.matrix(), scale_width(500), 50
    binary = streams.binomial(x.shape, p=x, dtype="float32")
    hidden = T.nnet.relu(apply_dense(binary, 784, width))
    mean, log_std = apply_dense(hidden, width, 50), apply_dense(hidden, width, 50)
    noise = streams.normal((sample_count, x.shape[0], 50))
    z = mean + T.exp(log_std) * noise
    logits = apply_dense(T.nnet.relu(apply_dense(z.reshape((-1, 50)), 50, width)), width, 784)
    logits = logits.reshape((sample_count, -1, 784))
    log_weights = (binary * logits - T.nnet.softplus(logits)).sum(2)
    log_weights += (log_std + (noise**2 - z**2) / 2).sum(2)
    maximum = log_weights.max(0)
    loss = -(maximum + T.log(T.exp(log_weights - maximum).mean(0))).mean()

    count = theano.shared(np.float32(1))
    rate, updates = 0.001 * T.sqrt(1 - 0.999**count) / (1 - 0.9**count), [(count, count + 1)]
    for parameter, gradient in zip(parameters, T.grad(loss, parameters), strict=True):
        first, second = (theano.shared(np.zeros_like(parameter.get_value())) for _ in range(2))
        moments = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        updates += zip((first, second), moments, strict=True)
        updates.append((parameter, parameter - rate * moments[0] / (T.sqrt(moments[1]) + 1e-8)))
    train, batch = theano.function([x], loss, updates=updates), rng.rand(100, 784).astype("float32")
    return lambda step: train(batch)


def build_gru():
    """A character model: one GRU layer of 256 and 96 symbols; batches of 32 x 100."""
    x, y, width = T.imatrix(), T.ivector(), scale_width(256)

    def step(projected, hidden, weights):
        recurrent = T.dot(hidden, weights)
        gates = T.nnet.sigmoid(projected[:, : 2 * width] + recurrent[:, : 2 * width])
        reset, update = gates[:, :width], gates[:, width:]
        candidate = T.tanh(projected[:, 2 * width :] + reset * recurrent[:, 2 * width :])
        return update * hidden + (1 - update) * candidate

    projected = apply_dense(create_parameter((96, 64), 1)[x], 64, 3 * width)
    initial, weights = T.zeros((x.shape[1], width)), create_parameter((width, 3 * width), width)
    hidden = theano.scan(step, projected, initial, weights)[0].reshape((-1, width))
    train = compile_classifier([x, y], apply_dense(apply_dropout(hidden), width, 96), y)
    text = rng.randint(96, size=(101, 32)).astype("int32")
    return lambda step: train(text[:-1], text[1:].ravel())


def build_lenet():
    """Two 5 x 5 convolutions of 32 and 64 filters with tanh and pooling; 100 x 1 x 28 x 28."""
    x, y = T.tensor4(), T.ivector()
    hidden, channel_count = x, 1
    for width in map(scale_width, (32, 64)):
        filters = create_parameter((width, channel_count, 5, 5), 25 * channel_count)
        hidden = T.nnet.conv2d(hidden, filters) + create_parameter((width,)).dimshuffle(0, "x", "x")
        hidden, channel_count = T.tanh(pool_2d(hidden, (2, 2), ignore_border=True)), width
    hidden = apply_dropout(T.tanh(apply_dense(hidden.flatten(2), 16 * channel_count, 500)))
    train = compile_classifier([x, y], apply_dense(hidden, 500, 10), y)
    images, labels = rng.rand(100, 1, 28, 28).astype("float32"), rng.randint(10, size=100)
    return lambda step: train(images, labels.astype("int32"))


if __name__ == "__main__":
    run_step = handle_requests(globals()[f"build_{sys.argv[1]}"])
    if "new-shape" in sys.argv and sys.argv[1] == "lstm":
        print(json.dumps({"new_shape_s": time_call(run_step, 0, 21)}))
