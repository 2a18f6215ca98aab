"""Models that tools/record_stored.py pickles under the launcher."""

import inspect
from importlib import import_module

from tests.compat.pickles import models


def compiled_network(theano):
    """Return a training function in the default mode, with convolution, pooling and dropout."""
    T, x = theano.tensor, theano.tensor.ftensor4("x")
    filters = theano.shared(models.IMAGES[:, :, :3, :3].copy(), "filters")
    mrg = theano.sandbox.rng_mrg.MRG_RandomStreams(5)
    numpy = T.shared_randomstreams.RandomStreams(5)
    hidden = T.tanh(T.nnet.conv2d(T.nnet.sigmoid(x), filters, border_mode="half"))
    hidden = T.signal.pool.pool_2d(hidden, (3, 3), True, (2, 2))
    hidden *= mrg.binomial(hidden.shape, p=0.5, dtype="float32", nstreams=4)
    cost = (hidden + numpy.normal(hidden.shape, dtype="float32")).mean()
    updates = [(filters, filters - theano.grad(cost, filters))]
    train = theano.function([x], cost, updates=updates, mode="FAST_RUN")
    train(models.IMAGES)
    return {"shared": [filters], "functions": [(train, (models.IMAGES,))]}


MODELS = [*models.MODELS, compiled_network]


def collect_exported_objects(module_names):
    """Return the functions and classes of `theano` modules that mrgstreams defines, by name.

    A model pickles these by reference, as a layer does its activation function.
    """
    exported = {
        f"{module_name}.{name}": value
        for module_name in module_names
        for name, value in vars(import_module(module_name)).items()
    }
    return {
        name: value
        for name, value in exported.items()
        if (inspect.isfunction(value) or inspect.isclass(value))
        and value.__module__.startswith("mrgstreams")
        and "<" not in value.__qualname__
    }
