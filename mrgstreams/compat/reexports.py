"""Modules that programs import through Theano's, as in `from theano import theano`."""

import sys

import numpy

np = numpy


def __getattr__(name: str) -> object:
    if name != "theano":
        raise AttributeError(name)
    return sys.modules[name]
