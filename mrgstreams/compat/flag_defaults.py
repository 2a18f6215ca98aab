"""The flags that PyTensor lacks, or will not let a running program change, with their defaults."""

type FlagValue = str | bool | int | float

EFFECTIVE_FLAGS: dict[str, FlagValue] = {
    "compute_test_value": "off",
    "device": "cpu",
    "force_device": False,
    "linker": "cvm",
    "optimizer": "o4",
    "optimizer_excluding": "",
    "optimizer_including": "",
    "optimizer_requiring": "",
    "xla.allow_tf32": False,
    "xla.deterministic": True,
    "xla.max_programs": 256,
}

_BUG_WARNINGS = """
    argmax_pushdown_bug gpu_set_subtensor1 gpusum_01_011_0111_bug identify_1pexp_bug
    inc_set_subtensor1 reduce_join round signal_conv2d_interface subtensor_merge_bug
    sum_div_dimshuffle_bug sum_sum_bug vm_gc_bug
"""
_PATHS = """
    ctc.root cuda.include_path cuda.root dnn.base_path dnn.bin_path dnn.include_path
    dnn.library_path gpuarray.cache_path magma.include_path magma.library_path nvcc.compiler_bindir
"""

# Programs can read and set these, and they change nothing.
IGNORED_FLAGS: dict[str, FlagValue] = {
    **{f"warn.{name}": False for name in _BUG_WARNINGS.split()},
    **dict.fromkeys(_PATHS.split(), ""),
    **{f"numpy.seterr_{name}": "None" for name in ("divide", "invalid", "over", "under")},
    "assert_no_cpu_op": "ignore",
    "blas.check_openmp": True,
    "cache_optimizations": False,
    "compute_test_value_opt": "off",
    "contexts": "",
    "conv.assert_shape": False,
    "deterministic": "default",
    "dnn.conv.algo_bwd_data": "none",
    "dnn.conv.algo_bwd_filter": "none",
    "dnn.conv.algo_fwd": "small",
    "dnn.conv.precision": "as_input_f32",
    "dnn.enabled": "auto",
    "experimental.local_alloc_elemwise": True,
    "experimental.local_alloc_elemwise_assert": True,
    "experimental.unpickle_gpu_on_cpu": False,
    "gpu.local_elemwise_fusion": True,
    "gpuarray.preallocate": 0.0,
    "gpuarray.sched": "default",
    "gpuarray.single_stream": True,
    "gpuarray.sync": False,
    "gpuelemwise.sync": True,
    "init_gpu_device": "",
    "int_division": "int",
    "lib.amdlibm": False,
    "lib.cnmem": 0.0,
    "magma.enabled": False,
    "metaopt.optimizer_excluding": "",
    "metaopt.optimizer_including": "",
    "metaopt.verbose": 0,
    "numpy.seterr_all": "ignore",
    "nvcc.fastmath": False,
    "nvcc.flags": "",
    "pickle_test_value": True,
    "print_active_device": True,
    "print_test_value": False,
    "reoptimize_unpickled_function": False,
    "scan.debug": False,
    "tensor.local_elemwise_fusion": True,
    "unittests.rseed": "666",
    "warn.ignore_bug_before": "0.9",
    "warn.inc_subtensor1_opt": True,
}

DEFAULTS = EFFECTIVE_FLAGS | IGNORED_FLAGS
