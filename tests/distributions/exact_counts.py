"""High-precision survival functions of counts, and draws from specified uniforms."""

from fractions import Fraction

import mpmath
import numpy as np

import mrgstreams as mrg
from tests.helpers import evaluate
from tests.model import M1, M2

mp = mpmath.mp.clone()
mp.dps = 60


class ExactCount:
    """A Poisson distribution, or with `n` and `p` a binomial. `sf(k)` is P(count > k)."""

    def __init__(self, lam=None, n=None, p=None):
        self.n, self.p = n, p and mp.mpf(p)
        self.mean = mp.mpf(lam) if n is None else n * self.p
        self.variance = self.mean if n is None else self.mean * (1 - self.p)
        self.sf = self._compute_saddlepoint if self.variance > 1e8 else self._tabulate_sf()

    def _tabulate_sf(self):
        n, p, radius = self.n, self.p, 13 * mp.sqrt(self.variance) + 60
        first, last = max(0, int(self.mean - radius)), min(n or 2**63, int(self.mean + radius))
        if n is None:
            probability = mp.exp(-self.mean) * self.mean**last / mp.factorial(last)
        else:
            probability = mp.binomial(n, last) * p**last * (1 - p) ** (n - last)
        odds, sums = p and p / (1 - p), {last: mp.zero}
        for k in range(last, first - 1, -1):
            sums[k - 1] = sums[k] + probability
            probability *= k / (self.mean if n is None else odds * (n - k + 1))
        assert abs(sums[first - 1] - 1) < 1e-30
        return lambda k: sums[min(max(k, first - 1), last)]

    def _compute_saddlepoint(self, k):
        """Lugannani and Rice's formula on a lattice, accurate to 1 / variance of a count."""
        n, x = self.n, k + mp.mpf(0.5) + mp.mpf("1e-12")  # avoids 0 / 0 at the mean
        with mp.workdps(120):
            tilt = mp.log(x / self.mean)
            deviance, curvature = x * tilt - x + self.mean, x
            if n is not None:
                failure_tilt = mp.log((n - x) / (n - self.mean))
                deviance, curvature = x * tilt + (n - x) * failure_tilt, x * (n - x) / n
                tilt -= failure_tilt
            r, u = mp.sign(tilt) * mp.sqrt(2 * deviance), 2 * mp.sinh(tilt / 2) * mp.sqrt(curvature)
            return mp.ncdf(-r) + mp.npdf(r) * (1 / u - 1 / r)


def create_table_for_uniforms(uniforms):
    """Return a state table whose first uniforms are nearest to `uniforms`, and their values."""
    table, exact = [], []
    for uniform in uniforms:
        cell_index = min(max(int(uniform * M1 * 2**31), 0), M1 * 2**31 - 1)
        word, trailing = (cell_index >> 31) + 1, (cell_index - 2**30) % 2**31
        y = (trailing * pow(0x85EBCA6B, -1, 2**31) ^ word * 0x9E3779B1) % 2**31
        if y < M2:
            x = (word + y) % M1
            table.append([1, 0, x * pow(129, -1, M1) % M1, 0, 1, y * pow(2**15 + 1, -1, M2) % M2])
            exact.append(mp.convert(Fraction(2 * cell_index + 1, M1 * 2**32)))
    return np.array(table, "int32"), exact


def draw_from_table(table, method, streams=None, **parameters):
    """Return the first sample of each substream, from a draw long enough to use a lookup table."""
    streams = streams or mrg.MRG_RandomStreams.from_seed(0)
    sample = getattr(streams, method)(size=(4, len(table)), nstreams=len(table), **parameters)
    sample.rstate.set_value(table)
    return evaluate(sample)[0]
