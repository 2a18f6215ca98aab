"""Train a variational autoencoder with sparse Gamma latents on images of Poisson counts.

Each image is a noisy sum of a few bars. The gradient reaches the encoder through the samples, and
is unbiased.
"""

import numpy as np
import pytensor
import pytensor.tensor as pt

import mrgstreams as mrg

IMAGE_WIDTH, BATCH_SIZE = 4, 100
PRIOR_SHAPE, PRIOR_SCALE = 0.3, 60.0  # of each bar's brightness, so that most are nearly dark
LEARNING_RATE = 0.03

rows, columns = (
    np.repeat(np.eye(IMAGE_WIDTH), IMAGE_WIDTH, axis=1),
    np.tile(np.eye(IMAGE_WIDTH), IMAGE_WIDTH),
)
bars = np.vstack([rows, columns]) / IMAGE_WIDTH
latent_count, pixel_count = bars.shape

generator = mrg.Generator(0)
brightness = generator.gamma((2000, latent_count), shape=PRIOR_SHAPE, scale=PRIOR_SCALE)
images = pytensor.shared(generator.poisson(lam=brightness @ bars).astype("float64"))

init = mrg.initializers.glorot_normal(seed=1)
sizes = [(pixel_count, 64), (64, 2 * latent_count), (latent_count, pixel_count)]
weights = [pytensor.shared(init(size) / 4) for size in sizes]
biases = [pytensor.shared(np.zeros(size[1])) for size in sizes[:2]]
srng = mrg.MRG_RandomStreams.from_seed(2)

x = images[srng.integers(BATCH_SIZE, low=0, high=2000)]
hidden = pt.softplus(x / 10 @ weights[0] + biases[0])
code = pt.softplus(hidden @ weights[1] + biases[1]) + 0.01
shape, scale = 5 * code[:, :latent_count], code[:, latent_count:]
log_z = srng.loggamma(shape=shape) + pt.log(scale)  # log(gamma(...)), which cannot underflow
z = pt.exp(log_z)


def compute_log_density(shape, scale):
    return (shape - 1) * log_z - z / scale - shape * pt.log(scale) - pt.gammaln(shape)


components = pt.special.softmax(weights[2], axis=1)
rate = z @ components + 1e-6
log_likelihood = x * pt.log(rate) - rate - pt.gammaln(x + 1)
divergence = compute_log_density(shape, scale) - compute_log_density(PRIOR_SHAPE, PRIOR_SCALE)
loss = (divergence.sum() - log_likelihood.sum()) / BATCH_SIZE

updates = []
for parameter, gradient in zip(weights + biases, pt.grad(loss, weights + biases), strict=True):
    mean, square = (pytensor.shared(np.full_like(parameter.get_value(), v)) for v in (0, 1))
    new_mean, new_square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
    new_parameter = parameter - LEARNING_RATE * new_mean / pt.sqrt(new_square + 1e-8)
    updates += [(mean, new_mean), (square, new_square), (parameter, new_parameter)]
train = pytensor.function([], [loss, components], updates=updates)

for step in range(1, 2001):
    loss_value, learned_bars = train()
    if step % 400 == 0:
        print(f"step {step}: negative ELBO {loss_value:.1f}")

overlap = np.minimum(bars[:, None], learned_bars).sum(axis=2).max(axis=1)
print(f"{(overlap > 0.9).sum()} of {latent_count} bars found; minimum overlap {overlap.min():.2f}")
