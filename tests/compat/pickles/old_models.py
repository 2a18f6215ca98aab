"""Models that Theano 0.7 to 0.9 pickle. Python 2.7 runs this file too."""

import numpy as np

IMAGES = np.sin(np.arange(144.0)).reshape(2, 2, 6, 6).astype("float32")
FILTERS = np.cos(np.arange(54.0)).reshape(3, 2, 3, 3).astype("float32") / 4
LABELS = np.array([1, 2], "int32")


def compile_trainer(theano, max_pool):
    """Return a training function with convolution, pooling, dropout, a scan and a softmax."""
    T = theano.tensor
    images, labels = T.ftensor4("images"), T.ivector("labels")
    filters = theano.shared(FILTERS.copy(), "filters")
    streams = theano.sandbox.rng_mrg.MRG_RandomStreams(5)
    hidden = max_pool(T.nnet.sigmoid(T.nnet.conv2d(images, filters)), (2, 2), True).flatten(2)
    hidden = hidden * streams.binomial(hidden.shape, p=0.8, dtype="float32", nstreams=4)
    states, _ = theano.scan(lambda x, h: T.tanh(x + h), hidden.T, T.zeros_like(hidden[:, 0]))
    probabilities = T.nnet.softmax(states.T)
    cost = T.nnet.categorical_crossentropy(probabilities, labels).mean()
    outputs = [cost, T.argmax(probabilities, axis=1), T.max(probabilities)]
    updates = [(filters, filters - theano.grad(cost, filters))]
    mode = theano.Mode("vm", "fast_run")
    return theano.function([images, labels], outputs, updates=updates, mode=mode)
