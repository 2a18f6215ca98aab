"""The lowering rules, one module for each family of ops. Importing this package registers them."""

from mrgstreams.linkers.xla.lowerings import (  # noqa: F401
    control_flow,
    draws,
    elementwise,
    indexing,
    linalg,
    scan,
    shapes,
)
