"""`theano.sandbox.cuda` and `theano.gpuarray`, on any device.

Theano placed each variable on a device. Here the linker places the whole graph, so a transfer is
the identity and a cuDNN or GpuCorrMM call builds the same op as its CPU counterpart.
"""
