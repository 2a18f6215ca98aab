"""The rows of `compat.names.MODULES` for Theano's two GPU back ends."""

_PROBES = "dnn_available dnn_present=dnn_available"
_SANDBOX_VARIABLES = """CudaNdarray CudaNdarrayType CudaNdarrayVariable=GpuArrayVariable
    CudaNdarrayConstant=GpuArrayConstant CudaNdarraySharedVariable=GpuArraySharedVariable
    float32_shared_constructor shared_constructor=float32_shared_constructor"""
_GPUARRAY_VARIABLES = "GpuArrayType GpuArrayVariable GpuArrayConstant GpuArraySharedVariable"

GPU_MODULES: dict[str, dict[str, str]] = {
    "theano.sandbox.cuda": {
        ".cuda.probes": f"""{_PROBES} cuda_available cuda_enabled use
            dnn_version=get_header_and_library_versions""",
        ".cuda.transfers": "*",
        ".cuda.variables": _SANDBOX_VARIABLES,
        ".classes": "GpuOp=Op",
    },
    "theano.sandbox.cuda.basic_ops": {".cuda.transfers": "*", ".cuda.variables": "CudaNdarrayType"},
    "theano.sandbox.cuda.blas": {".cuda.blas": "*"},
    "theano.sandbox.cuda.cuda_ndarray": {},
    "theano.sandbox.cuda.cuda_ndarray.cuda_ndarray": {".cuda.variables": "CudaNdarray"},
    "theano.sandbox.cuda.dnn": {
        ".cuda.dnn": "*",
        ".cuda.probes": f"{_PROBES} version=get_header_and_library_versions",
        ".cuda.transfers": "gpu_alloc_empty gpu_contiguous",
        ".cuda.sandbox": """GpuDnnConvDesc dnn_conv dnn_conv3d=dnn_conv dnn_gradinput
            dnn_gradinput3d=dnn_gradinput dnn_gradweight dnn_gradweight3d=dnn_gradweight""",
    },
    "theano.sandbox.cuda.nvcc_compiler": {},  # Pylearn2 imports it, and uses it only on a GPU
    "theano.sandbox.cuda.rng_curand": {".cuda.sandbox": "CURAND_RandomStreams"},
    "theano.sandbox.cuda.type": {
        ".cuda.variables": "CudaNdarrayType CudaNdarray_unpickler=unpickle_array"
    },
    "theano.sandbox.cuda.var": {".cuda.variables": _SANDBOX_VARIABLES},
    **{
        f"{package}{module}": names
        for package in ("theano.gpuarray", "theano.sandbox.gpuarray")  # the latter up to Theano 0.8
        for module, names in {
            "": {
                ".cuda.probes": "pygpu pygpu_activated use",
                ".cuda.transfers": "as_gpuarray_variable",
                ".cuda.variables": _GPUARRAY_VARIABLES,
                ".graphs": "gpuarray_shared_constructor=shared",
            },
            ".basic_ops": {".cuda.transfers": "*"},
            ".blas": {".cuda.blas": "*"},
            ".dnn": {".cuda.dnn": "*", ".cuda.probes": f"{_PROBES} version"},
            ".type": {
                ".cuda.variables": f"{_GPUARRAY_VARIABLES} GpuArray_unpickler=unpickle_array",
                ".graphs": "gpuarray_shared_constructor=shared",
            },
        }.items()
    },
}
