import os

# After a matrix product, OpenBLAS's threads spin for 2^n cycles, by default tens of milliseconds,
# on the cores that the next elementwise op needs. OpenBLAS reads n when NumPy is imported.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")

from mrgstreams.cli import main

raise SystemExit(main())
