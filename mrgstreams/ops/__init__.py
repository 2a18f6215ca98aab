"""Draws in PyTensor graphs: the op, its state, updates, gradients and rewrites."""
