"""Dropout MLP: symbolic mask shape, train/eval switch, momentum, RNG checkpoint."""

import numpy as np
import pytensor
import pytensor.tensor as T

from mrgstreams import MRG_RandomStreams

fX = pytensor.config.floatX
host = np.random.RandomState(1)
srng = MRG_RandomStreams(seed=77)
X = host.randn(60, 6).astype(fX)
Y = (X[:, 0] * X[:, 1] > 0).astype("int32")
W1 = pytensor.shared((0.5 * host.randn(6, 16)).astype(fX))
b1 = pytensor.shared(np.zeros((1, 16), fX), shape=(1, None))
W2 = pytensor.shared((0.5 * host.randn(16, 2)).astype(fX))
noisy = pytensor.shared(np.asarray(1, fX))
x, y = T.matrix("x"), T.ivector("y")


def drop(h, keep):
    mask = srng.binomial(h.shape, p=keep, n=1, dtype=h.dtype)
    return T.switch(noisy, h * mask / keep, h)


h = drop(T.maximum(T.dot(x, W1) + b1, 0), 0.8)
gain = srng.binomial((1, h.shape[1]), p=0.95, dtype=fX)  # one mask for the batch
h = h * T.specify_broadcastable(gain, 0)
prob = T.special.softmax(T.dot(h, W2), axis=-1)
loss = -T.log(prob[T.arange(y.shape[0]), y]).mean()
lr = T.scalar("lr")
params, updates = [W1, b1, W2], []
for p, g in zip(params, T.grad(loss, params)):
    v = pytensor.shared(p.get_value() * 0, shape=p.type.shape)
    updates += [(v, 0.9 * v - lr * g), (p, p + v)]
train = pytensor.function([x, y, lr], loss, updates=updates, allow_input_downcast=True)
peek = pytensor.function([x, y], loss)
losses = [float(train(X[: 60 - k % 3], Y[: 60 - k % 3], 0.05)) for k in range(150)]
print("loss", np.round(losses[:3], 8), np.round(losses[-1], 8))
saved = srng.rstate.copy(), [su[0].get_value() for su in srng.state_updates]
first = peek(X, Y)
srng.rstate = saved[0]
for su, val in zip(srng.state_updates, saved[1]):
    su[0].set_value(val)
print("checkpoint replays", first == peek(X, Y))
