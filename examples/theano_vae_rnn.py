"""A VAE (reparameterised) and an RNN sampler with multinomial inside scan."""

import numpy as np
import pytensor
import pytensor.tensor as T

from mrgstreams import MRG_RandomStreams as RandomStreams

fX = pytensor.config.floatX
host = np.random.RandomState(2)
srng = RandomStreams(1234)


def par(*s):
    return pytensor.shared((0.3 * host.randn(*s)).astype(fX))


X = (host.rand(20, 6) < 0.3).astype(fX)
Wm, Ws, Wd = par(6, 2), par(6, 2), par(2, 6)
x = T.matrix("x")
mu, logsd = T.dot(x, Wm), T.dot(x, Ws)
z = mu + T.exp(logsd) * srng.normal(mu.shape, avg=0.0, std=1.0, dtype=fX)
out = T.sigmoid(T.dot(z, Wd))
nll = -(x * T.log(out) + (1 - x) * T.log(1 - out)).sum(1)
kl = (0.5 * (T.sqr(mu) + T.exp(2 * logsd) - 1) - logsd).sum(1)
loss = (nll + kl).mean()
ps = [Wm, Ws, Wd]
train = pytensor.function(
    [x], loss, updates=[(p, p - 0.05 * g) for p, g in zip(ps, T.grad(loss, ps))]
)
ls = [float(train(X)) for _ in range(100)]
print("vae", np.round(ls[:3], 8), np.round(ls[-1], 8))

E, U, O = par(5, 4), par(4, 4), par(4, 5)


def step(tok, h):
    h = T.tanh(E[tok] + T.dot(h, U))
    onehot = srng.multinomial(pvals=T.special.softmax(T.dot(h, O), axis=-1), dtype=fX)
    return onehot.argmax(axis=1), h


n, batch = T.iscalar("n"), T.iscalar("batch")
(toks, _), updates = pytensor.scan(
    step, n_steps=n, outputs_info=[T.zeros((batch,), "int64"), T.zeros((batch, 4))]
)
sample = pytensor.function([n, batch], toks.T, updates=updates)
one = sample(8, 2)
print("rnn", one.tolist(), "fresh next call", (one != sample(8, 2)).any())
srng.seed(1234)
print("seed replays", (one == sample(8, 2)).all())
