"""Estimate pi from the same samples on one worker and on four, in different chunks."""

import logging

from distributed import Client

import mrgstreams as mrg

SAMPLE_COUNT = 20_000_000


def estimate_pi(worker_count, chunk_size):
    with Client(
        n_workers=worker_count,
        threads_per_worker=1,
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
    ):
        x, y = mrg.dask.Generator(7).uniform((2, SAMPLE_COUNT), chunks=(1, chunk_size))
        return 4 * (x**2 + y**2 < 1).sum().compute() / SAMPLE_COUNT


if __name__ == "__main__":
    print("1 worker: ", estimate_pi(worker_count=1, chunk_size=5_000_000))
    print("4 workers:", estimate_pi(worker_count=4, chunk_size=1_234_567))
