"""Draws under PyTensor's JAX linker."""
