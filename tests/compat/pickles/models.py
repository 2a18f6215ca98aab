"""Models of the kinds that people pickled. The real Theano runs this file too, on Python 3.8.

`use` does to a model what a program would after opening it.
"""

from collections import OrderedDict

import numpy as np

X = np.cos(np.arange(12.0)).reshape(4, 3).astype("float32")
IMAGES = np.sin(np.arange(72.0)).reshape(2, 1, 6, 6).astype("float32")
LABELS = np.array([1, 0, 2, 1], "int32")


def create_weights(theano, name, *shape, **options):
    values = np.sin(np.arange(np.prod(shape)) * 1.7).reshape(shape).astype("float32") / 2
    return theano.shared(values, name, **options)


def variables(theano):
    return {
        "shared": [
            create_weights(theano, "W", 3, 2),
            create_weights(theano, "W", 1, 2, broadcastable=(True, False)),
            theano.shared(2.5),
            theano.shared(7, "pkl count"),
        ]
    }


def classifier(theano):
    """With its graph, its activation and its compiled functions."""
    T = theano.tensor
    x, y = T.fmatrix("x"), T.ivector("y")
    W, V, b = (
        create_weights(theano, "W", 3, 5),
        create_weights(theano, "V", 5, 3),
        create_weights(theano, "b", 3),
    )
    p = T.nnet.softmax(T.dot(T.nnet.sigmoid(T.dot(x, W)), V) + b)
    cost = T.nnet.categorical_crossentropy(p, y).mean() - T.log(p)[T.arange(y.shape[0]), y].mean()
    rate = T.fscalar("rate")
    updates = OrderedDict((w, w - rate * T.grad(cost, w)) for w in (W, V, b))
    inputs = [x, y, theano.In(rate, value=0.5)]
    return {
        "inputs": {x: X, y: LABELS},
        "outputs": [cost, p.argmax(1)],
        "shared": [W, V, b],
        "activations": [T.tanh, T.nnet.softplus, T.nnet.softmax, T.nnet.relu],
        "functions": [
            (theano.function(inputs, cost, updates=updates, mode="FAST_RUN"), (X, LABELS)),
            (theano.function([x], {"p": p}), (X,)),
        ],
    }


def convolutional(theano):
    T, x = theano.tensor, theano.tensor.ftensor4("x")
    W, scale = create_weights(theano, "W", 2, 1, 3, 3), create_weights(theano, "scale", 1, 2, 1, 1)
    h = T.nnet.conv2d(x, W, border_mode="half", filter_flip=False)
    normal = T.nnet.bn.batch_normalization_train(h, scale, scale, "spatial")[0]
    h = normal + T.nnet.bn.batch_normalization_test(h, scale, scale, scale, scale + 1, "spatial")
    pool = theano.tensor.signal.pool.pool_2d
    h = pool(h, (2, 2), True) + pool(h, (2, 2), True, mode="average_exc_pad")
    cost = T.tanh(h.flatten(2)).sum() + T.nnet.conv.conv2d(x, W).mean()
    return {"inputs": {x: IMAGES}, "outputs": [cost, T.grad(cost, W)], "shared": [W, scale]}


def recurrent(theano):
    T, x, W = theano.tensor, theano.tensor.fmatrix("x"), create_weights(theano, "W", 3, 3)

    def step(row, older, old, total):
        h = T.tanh(row + T.dot(theano.gradient.grad_clip(old, -0.3, 0.3), W) - older)
        return h, total + h.sum(), h[::-1]

    starts = [dict(initial=T.zeros_like(x[:2]), taps=[-2, -1]), np.float32(0), None]
    (_, totals, rows), _ = theano.scan(step, x, starts)
    cost = totals[-1] + rows.max()
    return {"inputs": {x: X}, "outputs": [cost, T.grad(cost, W)], "shared": [W]}


def operations(theano):
    T, x, k = theano.tensor, theano.tensor.fmatrix("x"), theano.tensor.ivector("k")
    W = create_weights(theano, "W", 4, 3)
    h, square = x * W, T.dot(W.T, W) + T.eye(3, dtype="float32")
    outputs = [
        *(h[1:, k[0]], h[k], h[k, k], h[h > 0], h[k, 1:, None], h[k, :][:, k], h.nonzero()[0]),
        *(T.set_subtensor(h[0], 1), T.inc_subtensor(h[k], x), T.inc_subtensor(h[k, k], 2)),
        *(h.prod(0), h.any(), h.all(1), h.min(0), h.std(), h.cumsum(1), h.sort(), h.argsort(0)),
        *(h.reshape((2, -1)), T.concatenate([h, x], 1), T.stack([h, x]), T.tile(h, (2, 1))),
        *(
            h.repeat(2, 0),
            x.repeat(k, 0),
            T.split(h, [1, 3], 2)[1],
            T.tril(h),
            h.diagonal(),
            T.diag(h[0]),
        ),
        *(T.switch(h > 0, h // 0.1, abs(h) ** 1.5), h.clip(0, 0.2), T.erf(h), h.astype("int8")),
        *(T.batched_dot(h, x), theano.ifelse.ifelse(k[0], h, x), T.extra_ops.diff(h[0])),
        *(T.nlinalg.det(square), T.nlinalg.matrix_inverse(square), T.slinalg.cholesky(square)),
        *(T.slinalg.solve(square, h[0]), T.specify_shape(h, (4, 3)), T.nnet.logsoftmax(h)),
        *(theano.gradient.grad_scale(h, 3), theano.gradient.zero_grad(h), T.opt.assert_(h, k[0])),
        theano.OpFromGraph([x], [x * x])(h),
    ]
    cost = T.sum([T.sin(output).sum() for output in outputs if output.dtype == "float32"])
    return {"inputs": {x: X, k: LABELS}, "outputs": [cost, *outputs], "shared": [W]}


def noisy(theano):
    """Saved after a call, so in the middle of its streams."""
    T, x = theano.tensor, theano.tensor.fmatrix("x")
    mrg = theano.sandbox.rng_mrg.MRG_RandomStreams(5)
    numpy = T.shared_randomstreams.RandomStreams(5)
    p = T.nnet.softmax(x)
    steps, updates = theano.scan(lambda: [numpy.normal((2,)), mrg.uniform((2,))], n_steps=2)
    outputs = [
        *(mrg.binomial(x.shape, p=0.5, nstreams=3), mrg.normal((3,), nstreams=2)),
        *(mrg.multinomial(pvals=p, n=3, nstreams=2), mrg.choice(2, None, False, p, nstreams=2)),
        *(numpy.normal((3,)), numpy.permutation(n=4), numpy.multinomial(pvals=p), *steps),
    ]
    theano.function([x], outputs, updates=updates)(X)
    return {"inputs": {x: X}, "outputs": outputs, "updates": updates, "streams": [mrg, numpy]}


MODELS = [variables, classifier, convolutional, recurrent, operations, noisy]


def use(theano, model):
    """A flat list of arrays."""
    inputs, outputs = model.get("inputs", {}), model.get("outputs", [])
    shared = model.get("shared", [])
    values = [w.get_value() for w in shared] + [np.array(w.broadcastable) for w in shared]
    values += [(w * 2).eval() for w in shared]
    if outputs:
        gradients = theano.grad(outputs[0], shared) if shared else []
        function = theano.function(list(inputs), outputs + gradients, updates=model.get("updates"))
        values += function(*inputs.values()) + function(*inputs.values())
    for streams in model.get("streams", []):
        values.append(streams.uniform((2,), dtype="float32").eval())
        streams.seed(3)
        values += function(*inputs.values())
    for activation in model.get("activations", []):
        values.append(activation(shared[0]).eval())
    for function, arguments in model.get("functions", []) * 2:
        result = function(*arguments)
        values += result.values() if isinstance(result, dict) else [result]
    return values + [w.get_value() for w in shared]
