"""Theano's two kinds of random stream."""
