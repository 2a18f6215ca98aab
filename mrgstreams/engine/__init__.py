"""States, seeding and jumps, and the kernels that turn them into numbers. Needs only NumPy."""
