"""A linker that runs a graph on NumPy's vectorized loops, and compiles nothing.

It is the launcher's default on the CPU. A fused elementwise op becomes a generated Python function
of ufunc calls, which runs on cache-sized tiles of a large array in several threads.
"""
