"""Multinomial draws from rows that do not sum to 1, and the script that records them from Theano.

python=$(tools/install_theano.sh /tmp/theano)
THEANO_FLAGS=blas.ldflags= $python tools/theano_remainders.py tests/data/theano-remainders.npz
"""

import sys

import numpy as np

ROWS = {
    "1 added to the last class": [0.25, 0.25, 0.25, 1.25],
    "the last class takes the sum past 1": [0.1, 0.0, 0.6, 7.0],
    "nothing is left for the last class": [0.5, 0.25, 0.25, 3.0],
    "just over 1, so the last class never comes up": [0.5, 0.25, 0.25, 9e-5],
    "just over 1, so the last class is rarer": [0.5, 0.25, 0.24995, 1.4e-4],
}


def evaluate_draws(function, streams_class, T, floatX):
    """Return 100 single-trial samples and 100 samples of 2000 trials for each row."""
    p, srng = T.matrix("p", dtype=floatX), streams_class(1234)
    f = function([p], [srng.multinomial(pvals=p), srng.multinomial(pvals=p, n=2000)])
    results = {}
    for name, row in ROWS.items():
        single, many = f(np.tile(row, (100, 1)).astype(floatX))
        results[f"{floatX}: {name}: one trial"] = single.astype("int8")
        results[f"{floatX}: {name}: many trials"] = many.astype("int16")
    return results


if __name__ == "__main__":
    import theano
    from theano.sandbox.rng_mrg import MRG_RandomStreams

    answers = {}
    for floatX in ("float32", "float64"):
        theano.config.floatX = floatX
        answers.update(evaluate_draws(theano.function, MRG_RandomStreams, theano.tensor, floatX))
    np.savez_compressed(sys.argv[1], **answers)
