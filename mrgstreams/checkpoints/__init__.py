"""Extraction of generator states from the pickles that Theano wrote."""

from mrgstreams.checkpoints.theano import read_theano_states

__all__ = ["read_theano_states"]
