"""The distributions: one file for each family, with its request builders and public methods.

A request builder takes a size, a dtype, the interface's conventions and its own arguments, and
returns a `Request`. It accepts concrete and symbolic values, and imports neither PyTensor nor Dask.
"""
