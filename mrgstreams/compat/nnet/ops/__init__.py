"""The ops behind `theano.tensor.nnet` and `theano.tensor.signal`."""
