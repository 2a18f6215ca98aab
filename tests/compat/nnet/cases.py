"""Expressions in `nnet` and `signal`, which the real Theano also evaluates, on Python 3.8.

A case is an expression and its inputs. A shape stands for floatX noise, and its lengths of 1
broadcast. An array stands for itself, in floatX if it is a float64.
"""

import zlib
from importlib import import_module

import numpy as np

TIES = np.random.RandomState(0).randint(-2, 1, (2, 2, 7, 6)).astype(float)
AROUND_ZERO = np.array([[-7, -3.5, -1, -0.25, 0], [0.5, 1.5, 3.3, 5, 9]])
PROBABILITIES = np.array([[0.1, 0.2, 0.7], [0.5, 0.25, 0.25]])
EXTREME = np.array([[-900.0, 0, 900], [800, -800, 1]])
LABELS = np.array([0, 1], "int32")
IMAGES, FILTERS, FILMS = (2, 4, 7, 6), (6, 4, 3, 2), (2, 2, 4, 5, 3)
BLOCKS = np.array([[0, 2], [1, 1]]), np.array([[1, 0, 1], [0, 0, 1]])

UNOPTIMIZED = [
    *(
        (f"nnet.{name}(a)", x)
        for name in ["sigmoid", "softplus", "hard_sigmoid", "relu", "elu", "selu"]
        for x in [AROUND_ZERO, np.arange(-2, 3, dtype="int8"), np.arange(-2, 3, dtype="int32")]
    ),
    ("nnet.softsign(a)", AROUND_ZERO),
    ("no_gradient(nnet.ultra_fast_sigmoid(a))", AROUND_ZERO),
    *(
        (f"nnet.{call}", AROUND_ZERO.astype("float32"))
        for call in ["relu(a, 0.1)", "relu(a, 0.5)", "elu(a, 0.1)", "selu(a)", "hard_sigmoid(a)"]
    ),
    ("nnet.relu(a, b)", AROUND_ZERO, (5,)),
    *(
        (f"nnet.{name}(a)", shape)
        for name in ["softmax", "logsoftmax"]
        for shape in [(2, 3), (3,), (1, 3)]
    ),
    ("nnet.softmax_graph(a)", (2, 3)),
    ("nnet.Softmax()(a)", (2, 3)),
    ("nnet.softmax_with_bias(a, b)", (2, 3), (3,)),
    ("nnet.softmax_grad(a, b)", (2, 3), PROBABILITIES),
    ("nnet.binary_crossentropy(a, b)", PROBABILITIES, PROBABILITIES[::-1]),
    ("nnet.binary_crossentropy(a, b)", PROBABILITIES, (PROBABILITIES > 0.3).astype("int8")),
    ("nnet.binary_crossentropy(a, b)", PROBABILITIES, (PROBABILITIES > 0.3).astype("int32")),
    ("nnet.sigmoid_binary_crossentropy(a, b)", EXTREME, PROBABILITIES),
    ("nnet.categorical_crossentropy(a, b)", PROBABILITIES, PROBABILITIES[::-1]),
    ("nnet.categorical_crossentropy(a, b)", np.array([[0.5, 0, 0.5], [0, 1, 0]]), LABELS),
    ("nnet.crossentropy_softmax_1hot(a, b)[0]", EXTREME, LABELS),
    ("nnet.crossentropy_softmax_argmax_1hot_with_bias(a, b, c)", (2, 3), (3,), LABELS),
    ("nnet.crossentropy_softmax_max_and_argmax_1hot(a, b)", (2, 3), LABELS),
    (
        "no_gradient(nnet.crossentropy_softmax_1hot_with_bias_dx(a, b, c))",
        (2,),
        PROBABILITIES,
        LABELS,
    ),
    ("nnet.h_softmax(a, 2, 5, 3, 2, b, c, d, e)", (2, 4), (4, 3), (3,), (3, 4, 2), (3, 2)),
    (
        "nnet.h_softmax(a, 2, 5, 3, 2, b, c, d, e, f)",
        *[(2, 4), (4, 3), (3,), (3, 4, 2), (3, 2), np.array([4, 1])],
    ),
    ("nnet.confusion_matrix(a, b)", np.array([2, 0, 2, 5]), np.array([0, 0, 2, 2])),
    ("no_gradient(nnet.prepend_1_to_each_row(a))", (2, 3)),
    ("blocksparse.sparse_block_dot(a, b, d, c, e)", (3, 2, 4, 5), (2, 2, 4), (2, 5), *BLOCKS),
    ("bn.batch_normalization(a, b, c, d, e)", (2, 3), (3,), (3,), (3,), PROBABILITIES[0]),
    ("bn.batch_normalization_train(a, b, c)", (4, 3), (3,), (3,)),
    ("sum(bn.batch_normalization_train(a, b, c))", (4, 3), (3,), (3,)),
    ("bn.batch_normalization_train(a, b, c, (2, 0))", (4, 3, 2), (1, 3, 1), (1, 3, 1)),
    (
        "bn.batch_normalization_train(a, b, c, 'spatial', 1e-3, 0.3, d, e)",
        *[(2, 3, 2, 2), (3,), (3,), (3,), PROBABILITIES[0]],
    ),
    (
        "bn.batch_normalization_test(a, b, c, d, e, 'spatial')",
        *[(2, 3, 2, 2), (3,), (3,), (3,), PROBABILITIES[0]],
    ),
    *(
        (f"nnet.conv2d(a, b, {options})", IMAGES, FILTERS)
        for options in [
            "border_mode='full', image_shape=(None, 4, 7, 6), filter_shape=(6, 4, 3, 2)",
            "border_mode='half', subsample=(2, 3), filter_flip=False",
            "border_mode=4, subsample=(4, 1), filter_dilation=(2, 3)",
            "border_mode=((0, 2), 1), subsample=(3, 2), filter_dilation=(2, 2)",
        ]
    ),
    ("nnet.conv2d(a, b)", (1, 1, 3, 4), (1, 1, 3, 1)),
    ("nnet.conv2d(a, b, num_groups=2, subsample=(2, 1))", IMAGES, (6, 2, 3, 2)),
    ("nnet.conv2d(a, b, num_groups=2, unshared=True)", (2, 4, 4, 3), (4, 2, 2, 2, 3, 2)),
    ("nnet.conv2d_transpose(a, b, (2, 2, 15, 8), None, 1, (2, 1))", IMAGES, (4, 2, 4, 5)),
    ("conv.conv2d_grad_wrt_weights(a, b, (3, 4, 2, 3), subsample=(2, 2))", IMAGES, (2, 3, 3, 2)),
    ("conv.AbstractConv2d_gradInputs(border_mode='half')(a, b, (7, 6))", (4, 1, 3, 3), IMAGES),
    ("nnet.separable_conv2d(a, b, c, 4, border_mode='half')", IMAGES, (8, 1, 3, 3), (2, 8, 1, 1)),
    ("conv.causal_conv1d(a, b, (3, 2, 3), None, 2, filter_dilation=2)", (2, 2, 9), (3, 2, 3)),
    ("nnet.conv3d(a, b, None, None, 'half', (2, 1, 2), True, (1, 2, 1))", FILMS, (3, 2, 3, 2, 2)),
    ("conv.conv3d_grad_wrt_inputs(a, b, (2, 4, 5, 7, 3), num_groups=2)", FILMS, (2, 2, 2, 3, 1)),
    ("conv.separable_conv3d(a, b, c, 2)", FILMS, (4, 1, 2, 2, 2), (3, 4, 1, 1, 1)),
    ("conv.bilinear_kernel_2D(3)",),
    ("conv.bilinear_upsampling(a, 2)", (2, 2, 3, 2)),
    ("conv.bilinear_upsampling(a, 3, use_1D_kernel=False)", (2, 2, 3, 2)),
    ("conv.frac_bilinear_upsampling(a, ((6, 4), (4, 3)))", (2, 2, 3, 4)),
    ("nnet.conv.conv2d(a, b, border_mode='full')", IMAGES, FILTERS),
    ("nnet.corr.CorrMM((1, 0), (1, 2))(a, b)", IMAGES, FILTERS),
    ("nnet.corr.CorrMM_gradInputs('full')(a, b)", (4, 2, 3, 2), IMAGES),
    ("conv3d2d.conv3d(a, b, border_mode='full')", (2, 3, 2, 4, 3), (2, 2, 2, 3, 2)),
    ("signal.conv.conv2d(a, b)", (5, 4), (2, 3)),
    ("signal.conv.conv2d(a, b)", (2, 5, 4), (2, 3)),
    ("signal.conv.conv2d(a, b)", (5, 4), (3, 2, 3)),
    ("signal.conv.conv2d(a, b)", (2, 5, 4), (3, 2, 3)),
    *(
        (f"pool.pool_2d(a, {options}, mode='{mode}')", TIES)
        for mode in ["max", "sum", "average_inc_pad", "average_exc_pad"]
        for options in ["(3, 4), True, (2, 1), (1, 2)", "(2, 4), False, (3, 3)", "(2, 2), True"]
        if mode != "average_exc_pad" or "(1, 2)" not in options
    ),
    ("no_gradient(pool.pool_2d(a, (3, 4), True, (2, 1), (1, 2), 'average_exc_pad'))", TIES),
    ("pool.pool_2d(a, ds=(9, 2), ignore_border=False, st=(1, 5))", (7, 6)),
    ("pool.pool_2d(a, b, True)", (1, 2, 5, 4), np.array([2, 3], "int32")),
    ("pool.pool_2d(a, (2, 2), True, pad=(1, 1))", TIES.astype("int32")),
    ("pool.pool_3d(a, (2, 3, 2), True, (1, 2, 2), (1, 1, 0))", TIES),
    ("pool.pool_3d(a, (2, 3, 2), False, mode='average_exc_pad')", FILMS),
    ("pool.max_pool_2d_same_size(a, (2, 4))", TIES),
    ("neighbours.images2neibs(a, (3, 2), (2, 2))", IMAGES),
    ("neighbours.images2neibs(a, (3, 4), mode='ignore_borders')", IMAGES),
    *(
        (f"no_gradient(neighbours.images2neibs(a, {options}))", IMAGES)
        for options in [
            "(3, 3), (2, 1), 'half'",
            "(3, 2), (2, 3), 'full'",
            "(3, 5), (2, 4), 'wrap_centered'",
        ]
    ),
    ("neighbours.neibs2images(a, (2, 3), (2, 1, 4, 6))", (8, 6)),
    # The gradients of these are second derivatives.
    ("T.grad((pool.pool_2d(a, (3, 3), True, (2, 2), (1, 1)) ** 2).sum(), a)", TIES),
    ("T.grad((pool.pool_2d(a, (2, 3), False, mode='sum') ** 2).sum(), a)", TIES),
    ("T.grad((nnet.conv2d(a, b, subsample=(2, 2)) ** 2).sum(), [a, b])", IMAGES, FILTERS),
]

# These are finite only once the graph has been rewritten.
STABILISED = [
    ("T.log(nnet.softmax(a))", EXTREME),
    ("-T.mean(T.log(nnet.softmax(a))[T.arange(b.shape[0]), b])", EXTREME, LABELS),
    ("-T.sum(T.log(nnet.softmax(a)[T.arange(b.shape[0]), b]))", EXTREME, LABELS),
    ("nnet.categorical_crossentropy(nnet.softmax(a), b)", EXTREME, LABELS),
    ("nnet.categorical_crossentropy(nnet.softmax(a + c), b).mean()", EXTREME, LABELS, (3,)),
    ("nnet.categorical_crossentropy(nnet.softmax(a), b).mean()", EXTREME, PROBABILITIES),
    ("nnet.binary_crossentropy(nnet.sigmoid(a), b).mean()", EXTREME, PROBABILITIES),
    ("T.log(nnet.sigmoid(a)) + 2 * T.log(1 - nnet.sigmoid(a))", EXTREME),
    ("T.log(1 + T.exp(a))", EXTREME),
]

CASES = {
    " ".join([expression, *(str(getattr(x, "dtype", x)) for x in inputs)]): (expression, inputs)
    for expression, *inputs in UNOPTIMIZED + STABILISED
}


def evaluate(theano, name, unoptimized_mode, rewriting_mode):
    """The outputs and gradients, and each output's broadcast pattern."""
    expression, inputs = CASES[name]
    T, floatX = theano.tensor, theano.config.floatX
    rng = np.random.RandomState(zlib.crc32(name.encode()))
    values = [rng.randn(*x) if isinstance(x, tuple) else x for x in inputs]
    values = [x.astype(floatX) if x.dtype == "float64" else x for x in values]
    variables = [T.TensorType(x.dtype.name, [n == 1 for n in x.shape])() for x in values]
    names = {"abcdef"[place]: variable for place, variable in enumerate(variables)}
    outputs = eval(expression, {**_modules(), **names, "no_gradient": lambda x: x, "T": T})
    outputs = list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]

    reals = [x for x in variables if "float" in x.dtype]
    first, gradients = outputs[0], []
    if reals and not expression.startswith("no_gradient"):  # where Theano's has none
        weights = T.cos(T.arange(first.size).astype(first.dtype)).reshape(first.shape)
        cost = (first * weights).sum() if first.ndim else first
        gradients = T.grad(cost, reals, disconnected_inputs="ignore")
    is_stabilised = any(expression == case[0] for case in STABILISED)
    mode = rewriting_mode if is_stabilised else unoptimized_mode
    function = theano.function(variables, outputs + gradients, mode=mode, on_unused_input="ignore")
    return function(*values), [list(output.broadcastable) for output in outputs]


def _modules():
    paths = "nnet nnet.blocksparse nnet.bn nnet.conv3d2d nnet.neighbours signal signal.pool"
    import_module("theano.tensor.signal.conv")
    modules = {
        path.split(".")[-1]: import_module(f"theano.tensor.{path}") for path in paths.split()
    }
    return {**modules, "conv": modules["nnet"].abstract_conv}
