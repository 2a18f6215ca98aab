"""Add to tests/data/theano-old-models.zip the pickles that one of Theano 0.7 to 0.9 writes.

Run it from the root of the repository on Python 2.7, once with each version installed:

    THEANO_FLAGS=floatX=float32,cxx= python2.7 -m tools.record_old_theano_models

No GPU is needed: the GPU model is built from Theano's own classes, around a fake `CudaNdarray`.
"""

import io
import pickle
import sys
import zipfile
from importlib import import_module

import numpy as np
import theano
import theano.sandbox.rng_mrg

from tests.compat.pickles import old_models


class FakeCudaModule:
    @staticmethod
    def filter(data, *_):
        return data

    class CudaNdarray(np.ndarray):
        def __reduce__(self):
            return theano.sandbox.cuda.type.CudaNdarray_unpickler, (np.array(self),)


def build_gpu_model():
    """Return a graph of cuDNN's and GpuCorrMM's ops, with weights and a stream on the GPU."""
    from theano.sandbox.cuda import basic_ops, blas, dnn, var

    theano.sandbox.cuda.type.cuda = FakeCudaModule
    dnn.version = lambda: (5110, 5110)
    var.HostFromGpu = basic_ops.HostFromGpu

    def create_shared(value):
        variable_type = theano.sandbox.cuda.type.CudaNdarrayType((False,) * value.ndim)
        value = value.view(FakeCudaModule.CudaNdarray)
        return var.CudaNdarraySharedVariable("shared", variable_type, value, strict=True)

    images, filters = theano.tensor.ftensor4(), create_shared(old_models.FILTERS)
    convolved = dnn.dnn_conv(images, filters, (1, 1), (2, 2), "cross")
    pooled = dnn.dnn_pool(convolved, (2, 2), (1, 1), "max", (1, 1))
    correlated = blas.GpuCorrMM("full")(basic_ops.gpu_contiguous(images), filters)

    rng_mrg = theano.sandbox.rng_mrg
    streams = rng_mrg.MRG_RandomStreams(5, use_cuda=True)
    rng_mrg.float32_shared_constructor = create_shared
    rng_mrg.CudaNdarrayType = theano.sandbox.cuda.type.CudaNdarrayType
    noise = streams.uniform((7,), dtype="float32", nstreams=3)
    outputs = [basic_ops.host_from_gpu(pooled), basic_ops.host_from_gpu(correlated), noise]
    return {"images": images, "filters": filters, "streams": streams, "outputs": outputs}


def dump_without_tracebacks(model):
    """Return the pickle of `model`, less the local paths in the tags of its variables."""

    class TagCleaner(pickle.Pickler):
        def persistent_id(self, value):
            if isinstance(value, theano.gof.utils.scratchpad):
                vars(value).pop("trace", None)

    file = io.BytesIO()
    TagCleaner(file, 2).dump(model)
    return file.getvalue()


def main():
    sys.setrecursionlimit(50000)
    version = theano.__version__[:3]
    module, name = ("downsample", "max_pool_2d") if version == "0.7" else ("pool", "pool_2d")
    max_pool = getattr(import_module("theano.tensor.signal." + module), name)
    train = old_models.compile_trainer(theano, max_pool)
    path = "tests/data/theano-old-models.zip"
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(version + "-trainer.pkl", dump_without_tracebacks(train))
        outputs = [np.hstack(train(old_models.IMAGES, old_models.LABELS)) for _ in range(3)]
        archive.writestr(version + "-trainer.json", repr(np.array(outputs).tolist()))
        archive.writestr(version + "-gpu.pkl", dump_without_tracebacks(build_gpu_model()))


if __name__ == "__main__":
    main()
