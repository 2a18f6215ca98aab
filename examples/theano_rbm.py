"""Binary RBM, persistent contrastive divergence, Gibbs chain in scan."""

import numpy as np
import pytensor
import pytensor.tensor as T

from mrgstreams import MRG_RandomStreams as RandomStreams

fX = pytensor.config.floatX
host = np.random.RandomState(0)
srng = RandomStreams(host.randint(2**30))
NV, NH, B = 8, 5, 10
protos = np.array([[1] * 4 + [0] * 4, [0] * 4 + [1] * 4])
data = pytensor.shared(protos[host.randint(2, size=40)].astype(fX), borrow=True)
W = pytensor.shared((0.1 * host.randn(NV, NH)).astype(fX), name="W")
a = pytensor.shared(np.zeros(NV, fX), name="a")
b = pytensor.shared(np.zeros(NH, fX), name="b")
fantasy = pytensor.shared(np.zeros((B, NH), fX), name="fantasy")


def coin(p):
    return srng.binomial(size=p.shape, n=1, p=p, dtype=fX)


def energy(v):
    return -T.dot(v, a) - T.softplus(T.dot(v, W) + b).sum(axis=1)


def sweep(h):
    v = coin(T.sigmoid(T.dot(h, W.T) + a))
    return v, coin(T.sigmoid(T.dot(v, W) + b))


x, i = T.matrix("x"), T.lscalar("i")
(vs, hs), updates = pytensor.scan(sweep, outputs_info=[None, fantasy], n_steps=3)
neg = vs[-1]
cost = energy(x).mean() - energy(neg).mean()
for p, g in zip([W, a, b], T.grad(cost, [W, a, b], consider_constant=[neg])):
    updates[p] = p - T.cast(0.1, fX) * g
updates[fantasy] = hs[-1]
train = pytensor.function([i], cost, updates=updates, givens={x: data[i * B : (i + 1) * B]})
costs = [float(train(k % 4)) for k in range(200)]
print("costs", np.round(costs[:3], 8), np.round(costs[-1], 8))
print("|W|", np.abs(W.get_value()).sum(), "streams", len(srng.state_updates))
