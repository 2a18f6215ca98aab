"""`theano.tensor.signal`."""
