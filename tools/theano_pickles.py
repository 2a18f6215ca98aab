"""Pickles a partly consumed generator under the real Theano, and saves its next draws.

    THEANO_FLAGS=blas.ldflags= $python tools/theano_pickles.py tests/data/theano-pickles

The python2 files come from Theano 0.9 on Python 2.7, and the others from 1.0.5 on Python 3.8.
"""

import pickle
import sys

import numpy as np


def build_draws(srng, T):
    x = T.matrix("x")
    hidden = 1 / (1 + T.exp(-x))
    draws = [
        srng.uniform((4, 5)),
        srng.binomial(hidden.shape, p=hidden, nstreams=4),
        srng.normal((7,), nstreams=3),
    ]
    return x, draws


if __name__ == "__main__":
    import theano
    from theano.misc import pkl_utils
    from theano.sandbox.rng_mrg import MRG_RandomStreams

    theano.config.traceback.limit = 0
    srng = MRG_RandomStreams(2718)
    x, draws = build_draws(srng, theano.tensor)
    step = theano.function([x], draws)
    for _ in range(3):
        step(np.ones((2, 3)))
    model = {"epoch": 3, "weights": theano.shared(np.eye(3, dtype="float32"), "W"), "rng": srng}
    stem = sys.argv[1] + "/python" + str(sys.version_info[0])
    for protocol in sorted({0, 1, 2, pickle.HIGHEST_PROTOCOL}):
        with open(stem + "-protocol" + str(protocol) + ".pkl", "wb") as file:
            pickle.dump(model, file, protocol)
    for protocol in 0, 2:
        with open(stem + "-dump" + str(protocol) + ".zip", "wb") as file:
            pkl_utils.dump(model, file, protocol)
    np.save(stem + "-save.npy", model)
    np.savez_compressed(stem + "-savez.npz", losses=np.ones(3), model=model, notes=[None])
    np.savez(sys.argv[1] + "/next-draws.npz", *step(np.ones((2, 3))))
