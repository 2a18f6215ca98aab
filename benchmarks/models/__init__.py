"""Four training programs written for Theano, and their ports to PyTorch."""
