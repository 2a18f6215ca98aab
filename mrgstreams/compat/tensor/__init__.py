"""The functions of `theano.tensor` that PyTensor lacks, or defines differently."""
