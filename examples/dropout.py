"""Train a small network with dropout to classify the points of two spirals."""

import numpy as np
import pytensor
import pytensor.tensor as pt

import mrgstreams as mrg

KEEP_PROBABILITY = 0.9


def generate_spirals(generator, count):
    labels = generator.binomial(count, n=1, p=0.5)
    radius = generator.uniform(count, low=0.3, high=3.0)
    angle = 2.5 * radius + np.pi * labels
    points = radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1)
    return generator.normal(avg=points, std=0.1), labels


generator = mrg.Generator(0)
train_set, test_set = generate_spirals(generator, 500), generate_spirals(generator, 500)

init = mrg.initializers.he_normal(seed=1)
weights = [pytensor.shared(init(shape)) for shape in [(2, 64), (64, 64), (64, 1)]]
biases = [pytensor.shared(np.zeros(n)) for n in (64, 64, 1)]
srng = mrg.MRG_RandomStreams.from_seed(2)


def compute_logits(x, dropout):
    for w, b in zip(weights[:-1], biases[:-1], strict=True):
        x = pt.maximum(x @ w + b, 0)
        if dropout:  # a new mask at every call, with no update to pass
            x = x * srng.binomial(x.shape, p=KEEP_PROBABILITY, dtype=x.dtype) / KEEP_PROBABILITY
    return (x @ weights[-1] + biases[-1])[:, 0]


x, y = pt.dmatrix("x"), pt.lvector("y")
loss = pt.softplus((1 - 2 * y) * compute_logits(x, dropout=True)).mean()
updates = []
for parameter, gradient in zip(weights + biases, pt.grad(loss, weights + biases), strict=True):
    velocity = pytensor.shared(np.zeros_like(parameter.get_value()))
    updates += [(velocity, 0.9 * velocity - 0.05 * gradient), (parameter, parameter + velocity)]
train = pytensor.function([x, y], loss, updates=updates)
compute_accuracy = pytensor.function([x, y], pt.eq(compute_logits(x, dropout=False) > 0, y).mean())

for step in range(1, 601):
    loss_value = train(*train_set)
    if step % 100 == 0:
        print(
            f"step {step}: loss {loss_value:.3f}, test accuracy {compute_accuracy(*test_set):.3f}"
        )
