"""Trains unedited Theano programs on small synthetic data, and compares their losses with Theano's.

    python -m mrgstreams run tools/legacy_programs.py NAME ...

Keras, or the code of the Deep Learning Tutorials, must be on the path. With --record, under the
real Theano, it stores the losses instead of comparing them. The recorded losses are
from THEANO_FLAGS=cxx=,optimizer_excluding=fusion:AbstractConvCheck:conv_gemm.
"""

import contextlib
import gzip
import io
import json
import os
import pickle
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import theano.ifelse  # which Keras 2.1.1 uses without importing it

ANSWERS = Path(__file__).resolve().parents[1] / "tests" / "data" / "theano-losses.json"
TOLERANCES = {"float64": 1e-9, "float32": 2e-5}


def write_digits() -> str:
    random = np.random.RandomState(0)
    patterns = random.rand(10, 784) < 0.2
    labels = [random.randint(10, size=count) for count in (40, 20, 20)]
    sets = [(patterns[y] * random.rand(len(y), 784), y) for y in labels]
    with gzip.open("digits.pkl.gz", "wb") as file:
        pickle.dump(sets, file)
    return os.path.abspath("digits.pkl.gz")


def train_rbm() -> None:
    from rbm import test_rbm

    test_rbm(0.1, 2, write_digits(), batch_size=10, n_chains=2, n_samples=0, n_hidden=100)


def train_autoencoder() -> None:
    from dA import test_dA

    test_dA(training_epochs=2, dataset=write_digits(), batch_size=10)


def train_lenet() -> None:
    from convolutional_mlp import evaluate_lenet5

    evaluate_lenet5(n_epochs=2, dataset=write_digits(), nkerns=[3, 4], batch_size=10)


def train_lstm() -> None:
    import lstm

    random = np.random.RandomState(0)
    with open("imdb.pkl", "wb") as file:  # the tutorial downloads only a file that it lacks
        for count in 40, 10:
            labels = random.randint(2, size=count).tolist()
            texts = [(random.randint(2, 9, random.randint(3, 9)) + 5 * y).tolist() for y in labels]
            pickle.dump((texts, labels), file)
    lstm.train_lstm(dim_proj=8, max_epochs=3, n_words=20, batch_size=8, validFreq=5, saveto="")


def train_hmc() -> list:
    from hmc.test_hmc import HMC_sampler, sampler_on_nd_gaussian

    sampler = sampler_on_nd_gaussian(HMC_sampler.new_from_shared_positions, 10, 10, dim=3)
    return [sampler.stepsize.get_value(), *sampler.positions.get_value().ravel()]


def fit_layers(layers: list, shape: tuple, optimizer: str, steps: int) -> list:
    import keras

    random = np.random.RandomState(0)
    x, y = random.randn(8, *shape), np.eye(3)[random.randint(3, size=8)]
    head = keras.layers.Dense(3, activation="softmax")
    model = keras.models.Sequential([keras.layers.InputLayer(input_shape=shape), *layers, head])
    model.compile(optimizer, "categorical_crossentropy")
    losses = [model.train_on_batch(x, y) for _ in range(steps)]
    return [*losses, model.test_on_batch(x, y)]


def train_keras_mlp() -> list:
    from keras.layers import BatchNormalization, Dense, Dropout, GaussianNoise

    layers = [GaussianNoise(0.1), create_relu_layer(Dense, 8), BatchNormalization(), Dropout(0.3)]
    return fit_layers(layers, (5,), "adam", 5)


def train_keras_convolutional() -> list:
    from keras.layers import Conv2D, Dropout, Flatten, MaxPooling2D

    layers = [
        create_relu_layer(Conv2D, 4, 3, padding="same"),
        MaxPooling2D(),
        Dropout(0.3),
        Flatten(),
    ]
    return fit_layers(layers, (6, 6, 2), "sgd", 5)


def train_keras_recurrent() -> list:
    """Keras 2.1 draws in a scan and drops its updates, so from the second step Theano reused noise.

    Keras 2.2 turns off the dropout within a layer.
    """
    import keras
    from keras.layers import GRU, Dropout

    layers = [Dropout(0.3), GRU(4, dropout=0.3, recurrent_dropout=0.3)]
    return fit_layers(layers, (5, 2), "sgd", 1 if keras.__version__ < "2.2" else 5)


def create_relu_layer(layer: type, *arguments: object, **options: object) -> object:
    return layer(*arguments, activation="relu", kernel_initializer="he_uniform", **options)


def compute_canonical_svd(a: np.ndarray, svd: object = np.linalg.svd, **options: object) -> tuple:
    """Fix the signs of orthogonal weights, which differ between versions of LAPACK."""
    u, s, v = svd(a, **options)
    signs = np.sign(u[0])
    return u * signs, s, v * signs[:, None]


def collect_losses(program: str) -> list:
    """Return the result of `program`, or else each scalar that its compiled functions return."""
    scalars, compile_function = [], theano.function

    class RecordingFunction:
        def __init__(self, *arguments: object, **options: object) -> None:
            self.function = compile_function(*arguments, **options)

        def __getattr__(self, name: str) -> object:
            return getattr(self.function, name)

        def __call__(self, *values: object) -> object:
            result = self.function(*values)
            if getattr(result, "shape", None) == ():
                scalars.append(result)
            return result

    np.random.seed(1)
    with contextlib.ExitStack() as stack:
        stack.callback(os.chdir, os.getcwd())
        os.chdir(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        stack.enter_context(mock.patch("theano.function", RecordingFunction))
        stack.enter_context(mock.patch.object(np.linalg, "svd", compute_canonical_svd))
        return [float(loss) for loss in globals()[f"train_{program}"]() or scalars]


def main() -> int:
    answers = json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}
    failures = 0
    for program in [argument for argument in sys.argv[1:] if argument != "--record"]:
        losses, floatX = collect_losses(program), theano.config.floatX
        version = sys.modules["keras"].__version__ if program.startswith("keras") else "tutorial"
        name = f"{program} {version} {floatX}"
        if "--record" in sys.argv:
            answers[name] = losses
            ANSWERS.write_text(json.dumps(answers, indent=1, sort_keys=True) + "\n")
            continue
        expected = np.array(answers[name])
        error = np.max(abs(losses - expected) / np.maximum(abs(expected), 1))
        is_close = error <= TOLERANCES[floatX]
        print(f"{name}: {len(losses)} values {'agree' if is_close else 'DIFFER'}, to {error:.0e}")
        failures += not is_close
    return failures


if __name__ == "__main__":
    sys.exit(main())
