"""Adapters for libraries that build on PyTensor."""
