"""Loading Theano's pickles.

Variables and types load as PyTensor's own. An op loads as a proxy that keeps its fields, and is
translated on first use, because a pickled graph has cycles and is complete only when loading ends.
"""
