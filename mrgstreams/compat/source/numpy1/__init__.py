"""The type promotion, indexing and functions of NumPy 1, and the SciPy of its time."""
