"""Importing this registers the ops with PyTensor's rewrites, linkers and loops, and with PyMC.

The symbolic interfaces import it, and `stored.py` does when it unpickles an object of `ops`.
"""

import mrgstreams.integrations.pymc.loader
import mrgstreams.linkers.c
import mrgstreams.linkers.jax.rewrites
import mrgstreams.linkers.numba
import mrgstreams.linkers.xla
import mrgstreams.ops.rewrites
import mrgstreams.ops.scan.carry
import mrgstreams.ops.vectorize  # noqa: F401
