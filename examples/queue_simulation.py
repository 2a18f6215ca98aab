"""Estimate how much a faster server shortens the wait in a queue, with common random numbers.

Each configuration of this M/M/1 queue runs in its own process. `fold_in` gives replication `i` the
same arrivals and service demands in both, so their difference has a much smaller variance.
"""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import stats

import mrgstreams as mrg

SEED = 2027
ARRIVALS, SERVICES = 0, 1  # the index of each source of randomness
ARRIVAL_RATE, SERVICE_RATES = 1.0, (1.25, 1.3)
CUSTOMER_COUNT, WARMUP_COUNT, REPLICATION_COUNT = 20_000, 1_000, 40


def simulate_mean_wait(generator, service_rate):
    intervals = generator.fold_in(ARRIVALS).exponential(CUSTOMER_COUNT, scale=1 / ARRIVAL_RATE)
    services = generator.fold_in(SERVICES).exponential(CUSTOMER_COUNT, scale=1 / service_rate)
    # Lindley's recursion, wait = max(0, wait + service - interval), in closed form.
    walk = np.cumsum(np.r_[0, services - intervals])
    return (walk - np.minimum.accumulate(walk))[WARMUP_COUNT:].mean()


def run_replications(service_rate):
    root = mrg.Generator(SEED)
    return [simulate_mean_wait(root.fold_in(i), service_rate) for i in range(REPLICATION_COUNT)]


def compute_exact_wait(service_rate):
    return ARRIVAL_RATE / (service_rate * (service_rate - ARRIVAL_RATE))


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as executor:
        slow, fast = np.array(list(executor.map(run_replications, SERVICE_RATES)))
    low, high = stats.ttest_rel(slow, fast).confidence_interval(0.95)
    exact = compute_exact_wait(SERVICE_RATES[0]) - compute_exact_wait(SERVICE_RATES[1])
    variance_ratio = (slow.var() + fast.var()) / (slow - fast).var()
    print(f"reduction of the mean wait: {(slow - fast).mean():.3f}")
    print(f"95% confidence interval: {low:.3f} to {high:.3f}")
    print(f"exact value in the steady state: {exact:.3f}")
    print(f"independent replications would have {variance_ratio:.0f} times the variance")
