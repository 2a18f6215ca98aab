"""The table of exports: each Theano module, and the source modules of its names.

A source that begins with a dot is in this package. `old=new` exports `new` under the name `old`.
"""

from mrgstreams.compat.cuda.names import GPU_MODULES

ALL_NAMES = "*"  # the source's `__all__`

# The copy of `six` that Theano bundled up to 0.9.
MODULE_ALIASES = {"theano.compat.six": "six", "theano.compat.six.moves": "six.moves"}

_TENSOR = {
    ".reexports": "np numpy theano",
    "pytensor.tensor": """
        abs_=abs add all allclose and_ any arange arccos arccosh arcsin arcsinh arctan
        arctan2 arctanh argmax argmin argsort bartlett bincount
        bitwise_and bitwise_not bitwise_or bitwise_xor cast ceil ceil_intdiv clip complex
        concatenate constant cos cosh cov deg2rad diag
        diagonal divmod eq erf erfc erfcinv erfcx erfinv exp exp2 expm1 eye fill
        fill_diagonal fill_diagonal_offset flatnonzero floor floor_div gamma gammainc gammaincc
        gammal gammaln gammau ge get_vector_length gt horizontal_stack i0 i1 identity_like imag
        int_div inv=reciprocal inverse_permutation invert iround isclose isinf
        isinf_=isinf isnan isnan_=isnan iv j0 j1 join jv largest le log log10 log1p log2 lt max
        max_and_argmax maximum mgrid min minimum mod mul neg neq nonzero nonzero_values ogrid ones
        ones_like or_ outer pow power prod psi ptp rad2deg ravel_multi_index
        real roll round round_half_away_from_zero round_half_to_even scalar_from_tensor second
        sgn=sign shape shape_padaxis sin sinh smallest
        sort sqr sqrt square stacklists sub sum switch take tan
        tanh tensor_copy tensor_from_scalar tensordot transfer tri tri_gamma tril triu
        true_div trunc vertical_stack where xor zeros zeros_like TensorConstant NoneConst
        get_scalar_constant_value=get_underlying_scalar_constant_value""",
    "pytensor.tensor.math": "Argmax Dot Sum makeKeepDims mod_check",
    "pytensor.tensor.type": """all_dtypes complex_dtypes continuous_dtypes discrete_dtypes
        float_dtypes int_dtypes integer_dtypes uint_dtypes""",
    "pytensor.tensor.basic": """ARange Alloc AllocEmpty Eye Join Nonzero ScalarFromTensor Split
        TensorFromScalar""",
    "pytensor.tensor.elemwise": "CAReduce Elemwise",
    "pytensor.tensor.shape": "Reshape Shape",
    "pytensor.tensor.subtensor": "AdvancedIncSubtensor AdvancedSubtensor IncSubtensor Subtensor",
    "pytensor.tensor.exceptions": "NotScalarConstantError ShapeError",
    "pytensor.graph": "Apply Constant Type",
    "pytensor.gradient": """hessian jacobian numeric_grad DisconnectedType grad_undefined
        grad_not_implemented consider_constant=zero_grad""",
    "pytensor.printing": "pprint",
    ".classes": "DimShuffle Op TensorType Tensor=TensorType TensorVariable Variable",
    ".configuration": "config",
    ".gradients": "Lop Rop grad verify_grad",
    ".graphs": "_shared=shared",
    ".tensor.arithmetic": ALL_NAMES,
    ".tensor.broadcasting": ALL_NAMES,
    ".tensor.constructors": ALL_NAMES,
    ".tensor.subtensor": ALL_NAMES,
    ".tensor.shapes": ALL_NAMES,
    ".tensor.views": ALL_NAMES,
}
_SCALAR = {
    "pytensor.scalar": """ScalarConstant ScalarVariable upcast as_scalar constant get_scalar_type
        Scalar=ScalarType upgrade_to_float Composite bool float16
        int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128
        float_types complex_types discrete_types continuous_types add sub mul true_div neg pow exp
        log sqrt sqr tanh abs_=abs sgn=sign inv=reciprocal maximum minimum switch identity cast
        lt gt le ge eq neq isnan isinf or_ xor and_ invert int_div mod clip second ceil floor trunc
        round_half_to_even log2 log10 log1p exp2 expm1 cos sin tan arccos arcsin arctan arctan2 cosh
        sinh erf erfc gamma gammaln psi arccosh arcsinh arctanh erfinv erfcinv erfcx i0 i1
        all_types int_types uint_types integer_types
        AND Abs Add Cast Ceil Clip Cos EQ Exp Expm1 Floor GE GT Identity IntDiv Inv=Reciprocal
        Invert LE LT Log Log1p Maximum Minimum Mod Mul NEQ Neg OR Pow RoundHalfAwayFromZero
        RoundHalfToEven Second Sgn=Sign Sin Sqr Sqrt Sub Switch Tan Tanh TrueDiv XOR""",
    ".scalar_ops": ALL_NAMES,
}
_GOF = {
    "pytensor.graph": "Apply Constant Type FunctionGraph",
    "pytensor.graph.utils": "InconsistencyError MethodNotDefined MissingInputError",
    "pytensor.link.basic": "Container",
    "pytensor.link.c.type": "Generic generic",
    ".classes": "COp Op OpenMPOp=COp PureOp=Op Variable",
    ".rewriting": "LocalOptimizer Optimizer local_optimizer optimizer",
}
_OPTIMIZERS = {
    "pytensor.graph.rewriting.basic": """MergeOptimizer copy_stack_trace in2out out2in
        EquilibriumOptimizer=EquilibriumGraphRewriter LocalOptGroup=SequentialNodeRewriter
        OpSub=SubstitutionNodeRewriter PatternSub=PatternNodeRewriter
        SeqOptimizer=SequentialGraphRewriter TopoOptimizer=WalkingGraphRewriter""",
    ".rewriting": "LocalOptimizer Optimizer local_optimizer optimizer",
}
_OPTIMIZER_DATABASES = {
    "pytensor.graph.rewriting.db": """DB=RewriteDatabase EquilibriumDB LocalGroupDB
        Query=RewriteDatabaseQuery SequenceDB"""
}
_FEATURES = {"pytensor.graph.features": "Feature History ReplaceValidate"}
_GRAPH = {
    "pytensor.graph": "Apply Constant Variable",
    "pytensor.graph.basic": "clone clone_get_equiv equal_computations",
    ".graphs": "is_same_graph",
    ".traversal": """ancestors inputs io_toposort list_of_nodes ops orphans stack_search variables
        variables_and_orphans applys_between=ops graph_inputs=inputs orphans_between=orphans
        vars_between=variables walk""",
}
_OP = {
    ".classes": "COp ExternalCOp=COp Op OpenMPOp=COp PureOp=Op",
    ".debug_values": """debug_assert debug_error_message get_debug_values get_test_value
        get_test_values=get_debug_values""",
}
# The submodules that `theano.gof` and Theano-PyMC's `theano.graph` have in common.
_GRAPH_MODULES = {
    "fg": {
        "pytensor.graph": "FunctionGraph",
        "pytensor.graph.utils": "InconsistencyError MissingInputError",
    },
    "null_type": {"pytensor.graph.null_type": "NullType"},
    "op": _OP,
    "opt": _OPTIMIZERS,
    "optdb": _OPTIMIZER_DATABASES,
    "toolbox": _FEATURES,
    "type": {"pytensor.graph": "Type", "pytensor.link.c.type": "Generic generic"},
    "utils": {
        "pytensor.graph.utils": "MethodNotDefined Scratchpad scratchpad=Scratchpad",
        ".debug_values": "TestValueError",
    },
}
_COMPILE_LOCK = {".utilities": "get_lock release_lock"}
_SIGMOID_OPS = {"pytensor.scalar.math": "ScalarSigmoid=Sigmoid ScalarSoftplus=Softplus"}
_MODES = {
    ".fast_run": "FAST_RUN",
    "pytensor.compile": "Mode FAST_COMPILE optdb predefined_linkers predefined_optimizers",
    ".configuration": "get_mode get_default_mode",
}
_SHARED = {"pytensor.compile": "SharedVariable", ".graphs": "shared"}
_FUNCTIONS = {
    "pytensor.compile": "Function FunctionMaker Out SymbolicOutput UnusedInputError",
    ".functions": ALL_NAMES,
}
_COMPILE_OPS = {
    "pytensor.compile": "DeepCopyOp deep_copy_op ViewOp view_op",
    "pytensor.tensor.shape": "Shape Shape_i SpecifyShape shape",
    ".tensor.views": "specify_shape",
    ".graphs": "as_op",
    ".tensor.broadcasting": "Rebroadcast",
}
_SCAN_UTILS = {
    "pytensor.scan.utils": "until",
    "pytensor.graph.basic": "equal_computations",
    ".graphs": "clone",
}
_NLINALG = {
    "pytensor.tensor": "diag alloc_diag=diag extract_diag=diagonal",
    "pytensor.tensor.linalg": """det matrix_inverse=inv pinv tensorinv
        tensorsolve""",
    ".tensor.linalg": """AllocDiag Det ExtractDiag MatrixInverse MatrixPinv eig eigh matrix_dot
        lstsq norm qr svd trace""",
    ".tensor.views": "matrix_power",
}
_SLINALG = {
    "pytensor.tensor.linalg": "expm kron",
    ".tensor.linalg": """Cholesky Solve cholesky eigvalsh solve solve_lower_triangular
        solve_symmetric solve_upper_triangular""",
}
_SPARSE = {
    "pytensor.sparse": """SparseType=SparseTensorType CSC CSR add as_sparse as_sparse_variable
        as_sparse_or_tensor_variable cast col_scale csc_dmatrix csc_fmatrix csc_from_dense
        csc_matrix csm_data csm_indices csm_indptr csm_properties csm_shape csr_dmatrix csr_fmatrix
        csr_from_dense csr_matrix dense_from_sparse diag dot hstack matrix mul=multiply neg remove0
        row_scale sampling_dot sp_ones_like sp_sum sp_zeros_like sqr sqrt square_diagonal
        structured_add structured_dot structured_exp structured_log structured_sigmoid sub=subtract
        tanh transpose true_dot vstack CSM""",
    "pytensor.sparse.variable": "SparseConstant SparseVariable",
    ".graphs": "shared",
    ".utilities": "enable_sparse",
}


def _merge_tables(*tables: dict[str, str]) -> dict[str, str]:
    merged: dict[str, str] = {}
    for table in tables:
        for source, names in table.items():
            merged[source] = f"{merged[source]} {names}" if source in merged else names
    return merged


MODULES: dict[str, dict[str, str]] = {
    "theano": _merge_tables(
        _GOF,
        {
            "pytensor": "Mode Out",
            "pytensor.compile": "FunctionMaker ProfileStats SymbolicOutput",
            "pytensor.gradient": "subgraph_grad",
            "pytensor.printing": "pp pprint",
            "pytensor.tensor": "get_scalar_constant_value=get_underlying_scalar_constant_value",
            ".configuration": "change_flags config",
            ".functions": ALL_NAMES,
            ".gradients": "Lop Rop grad",
            ".graphs": "OpFromGraph as_op clone shared _asarray=asarray",
            ".loops": "OrderedUpdates foldl foldr map reduce scan scan_checkpoints",
            ".reexports": "theano",
            ".utilities": "__version__=version",
            ".tensor.arithmetic": "dot",
        },
    ),
    "theano.version": {".utilities": "version short_version=version full_version=version"},
    "theano.configparser": {
        ".configuration": "change_flags config _config_var_list=flag_list",
        ".custom_flags": ALL_NAMES,
    },
    "theano.configdefaults": {
        ".configuration": "config",
        ".utilities": "local_bitwidth python_int_bitwidth",
    },
    "theano.compat": {
        "builtins": "ifilter=filter imap=map izip=zip next",
        "collections": "OrderedDict",
        "collections.abc": "DictMixin=MutableMapping",
        "operator": "operator_div=truediv",
        "six": "PY3 BytesIO b get_unbound_function",
        "six.moves": "configparser reload=reload_module",
        ".utilities": "cmp decode decode_iter exc_message",
    },
    "theano.compat.python2x": {
        "builtins": "all any",
        "collections": "Counter DefaultOrderedDict=defaultdict OrderedDict defaultdict deque",
        "collections.abc": "DictMixin=MutableMapping",
        "functools": "partial",
        "itertools": "combinations product",
        "sys": "maxsize",
    },
    "theano.updates": {".loops": "OrderedUpdates"},
    "theano.printing": {
        "pytensor.printing": "Print min_informative_str pp pprint pydotprint",
        ".printing": "debugprint hex_digest var_descriptor",
    },
    "theano.ifelse": {"pytensor.conditional.op": "IfElse ifelse"},
    "theano.gradient": {
        "pytensor.gradient": """hessian jacobian numeric_grad subgraph_grad GradientError
            DisconnectedInputError DisconnectedType disconnected_type NullType NullTypeGradError
            grad_not_implemented grad_undefined ZeroGrad zero_grad zero_grad_ DisconnectedGrad
            disconnected_grad disconnected_grad_ UndefinedGrad undefined_grad GradClip grad_clip
            GradScale grad_scale consider_constant=zero_grad ConsiderConstant=ZeroGrad""",
        ".gradients": "Lop Rop format_as grad verify_grad",
    },
    **GPU_MODULES,
    # Graphs
    "theano.gof": _merge_tables(_GOF, _OPTIMIZERS, _OPTIMIZER_DATABASES, _FEATURES),
    "theano.gof.cmodule": {".utilities": "get_lib_extension"},
    "theano.gof.compilelock": _COMPILE_LOCK,
    "theano.gof.graph": _GRAPH,
    "theano.gof.link": {"pytensor.link.basic": "Container"},
    "theano.graph": {},
    "theano.graph.basic": _GRAPH,
    "theano.link": {},
    "theano.link.basic": {"pytensor.link.basic": "Container"},
    **{
        f"theano.{package}.{name}": sources
        for package in ("gof", "graph")
        for name, sources in _GRAPH_MODULES.items()
    },
    # Compiling
    "theano.compile": _merge_tables(
        _MODES,
        _SHARED,
        _FUNCTIONS,
        _COMPILE_OPS,
        {
            ".monitoring": "MonitorMode",
            "pytensor.compile": "ProfileStats rebuild_collect_shared",
            "pytensor.compile.debug.debugmode": "DebugMode",
            ".graphs": "OpFromGraph",
        },
    ),
    "theano.compile.builders": {".graphs": "OpFromGraph"},
    "theano.compile.function_module": {
        **_FUNCTIONS,
        ".pickles.variables": """_constructor_Function=SavedFunction
            _constructor_FunctionMaker=restore_function_maker""",
    },
    "theano.compile.function": {".functions": "function"},
    "theano.compile.function.pfunc": {".functions": "pfunc"},
    "theano.compile.function.types": _FUNCTIONS,
    "theano.compile.pfunc": {".functions": "Param pfunc"},
    "theano.compile.compilelock": _COMPILE_LOCK,
    "theano.compile.io": {"pytensor.compile": "Out SymbolicOutput", ".functions": "In"},
    "theano.compile.mode": _MODES,
    "theano.compile.monitormode": {".monitoring": "MonitorMode"},
    "theano.compile.nanguardmode": {"pytensor.compile.debug.nanguardmode": "NanGuardMode"},
    "theano.compile.debugmode": {
        "pytensor.compile.debug.debugmode": "DebugMode",
        ".utilities": "default_make_thunk",
    },
    "theano.compile.ops": _COMPILE_OPS,
    "theano.compile.profiling": {"pytensor.compile": "ProfileStats"},
    "theano.compile.sharedvalue": _SHARED,
    # Scan
    "theano.scan_module": {**_SCAN_UTILS, ".loops": ALL_NAMES},
    "theano.scan_module.scan": {".loops": "scan"},
    "theano.scan_module.scan_op": {"pytensor.scan.op": "Scan"},
    "theano.scan_module.scan_utils": _SCAN_UTILS,
    "theano.scan_module.scan_views": {".loops": "foldl foldr map reduce"},
    "theano.scan": {**_SCAN_UTILS, ".loops": ALL_NAMES},
    "theano.scan.basic": {".loops": "scan"},
    "theano.scan.op": {"pytensor.scan.op": "Scan"},
    "theano.scan.utils": _SCAN_UTILS,
    "theano.scan.views": {".loops": "foldl foldr map reduce"},
    "theano.tests": {},
    "theano.tests.unittest_tools": {".testing": ALL_NAMES},
    # Files
    "theano.misc": {},
    "theano.misc.strutil": {"operator": "render_string=mod"},
    "theano.misc.safe_asarray": {".graphs": "_asarray=asarray"},
    "theano.misc.pkl_utils": {
        "pytensor.misc.pkl_utils": "StripPickler",
        ".pickles.archives": ALL_NAMES,
    },
    # Tensors
    "theano.scalar": _SCALAR,
    "theano.scalar.basic": _SCALAR,
    "theano.scalar.basic_scipy": {
        "pytensor.scalar": "erf erfc gamma gammaln psi",
        ".scalar_ops": "GammaLn Psi",
    },
    "theano.sparse": _SPARSE,
    "theano.sparse.basic": _SPARSE,
    "theano.sparse.sandbox": {},
    "theano.sparse.sandbox.sp2": {"pytensor.sparse": "sampling_dot"},
    "theano.typed_list": {"pytensor.typed_list": "TypedListType make_list"},
    "theano.tensor": _TENSOR,
    "theano.tensor.basic": _TENSOR,
    "theano.tensor.elemwise": {
        "pytensor.tensor.elemwise": "CAReduce Elemwise",
        "pytensor.tensor.math": "Sum",
        ".classes": "DimShuffle",
    },
    "theano.tensor.extra_ops": {
        "pytensor.tensor.extra_ops": """bartlett bincount compress cpu_contiguous fill_diagonal
            fill_diagonal_offset ravel_multi_index searchsorted to_one_hot""",
        ".tensor.arithmetic": "cumprod cumsum",
        ".tensor.shapes": "Unique repeat unravel_index",
        ".tensor.views": "diff squeeze",
    },
    "theano.tensor.fft": {"pytensor.tensor.fft": "irfft rfft"},
    "theano.tensor.nlinalg": _NLINALG,
    "theano.tensor.slinalg": _SLINALG,
    "theano.sandbox.linalg": _merge_tables(_NLINALG, _SLINALG),
    "theano.sandbox.linalg.ops": _merge_tables(_NLINALG, _SLINALG),
    "theano.tensor.opt": {
        "pytensor.raise_op": "Assert assert_=assert_op assert_op",
        "pytensor.tensor.basic": "MakeVector make_vector",
        "pytensor.graph.rewriting.basic": "copy_stack_trace in2out out2in",
        ".rewriting": """register_canonicalize register_specialize register_specialize_device
            register_stabilize register_uncanonicalize""",
    },
    "theano.tensor.sharedvar": {
        "pytensor.compile": "SharedVariable",
        "pytensor.tensor.sharedvar": """TensorSharedVariable
            ScalarSharedVariable=TensorSharedVariable""",
    },
    "theano.tensor.sort": {"pytensor.tensor": "argsort sort", ".tensor.arithmetic": "argtopk topk"},
    "theano.tensor.subtensor": {
        "pytensor.tensor": "take",
        "pytensor.tensor.subtensor": """AdvancedIncSubtensor AdvancedSubtensor IncSubtensor
            Subtensor""",
        ".tensor.subtensor": ALL_NAMES,
    },
    "theano.tensor.type": {".classes": "TensorType"},
    "theano.tensor.type_other": {
        "pytensor.tensor.type_other": "NoneConst NoneTypeT",
        ".tensor.slices": ALL_NAMES,
    },
    "theano.tensor.var": {
        "pytensor.tensor.variable": "TensorConstant TensorConstantSignature _tensor_py_operators",
        ".classes": "TensorVariable",
    },
    "theano.tensor.xlogx": {".tensor.arithmetic": "xlogx xlogy0"},
    # Random streams
    "theano.tensor.shared_randomstreams": {
        ".random.numpy_streams": ALL_NAMES,
        ".random.random_state": "RandomStateSharedVariable",
    },
    "theano.sandbox": {},
    "theano.sandbox.rng_mrg": {
        "mrgstreams.rng_mrg": "M1 M2 ff_2p72 ff_2p134 guess_n_streams mrg_uniform",
        ".random.mrg_streams": ALL_NAMES,
    },
    # Networks
    "theano.tensor.nnet": {
        **dict.fromkeys([".nnet", ".nnet.nnet", ".nnet.sigm"], ALL_NAMES),
        **_SIGMOID_OPS,
    },
    "theano.tensor.nnet.sigm": {".nnet.sigm": ALL_NAMES, **_SIGMOID_OPS},
    "theano.tensor.nnet.abstract_conv": {
        ".nnet.abstract_conv": ALL_NAMES,
        ".nnet.upsampling": ALL_NAMES,
        ".nnet.ops.shapes": """border_mode_to_pad get_conv_output_shape get_conv_shape_1axis
            get_conv_gradinputs_shape get_conv_gradinputs_shape_1axis
            get_conv_gradweights_shape get_conv_gradweights_shape_1axis""",
    },
    **{
        f"theano.tensor.nnet.{name}": {f".nnet.{name}": ALL_NAMES}
        for name in ("blocksparse", "bn", "conv", "conv3d2d", "neighbours", "nnet")
    },
    "theano.tensor.nnet.corr": {".nnet.corr": "CorrMM CorrMM_gradInputs CorrMM_gradWeights"},
    "theano.tensor.nnet.corr3d": {
        ".nnet.corr": "Corr3dMM Corr3dMM_gradInputs Corr3dMM_gradWeights"
    },
    "theano.sandbox.neighbours": {".nnet.neighbours": ALL_NAMES},
    "theano.sandbox.softsign": {".nnet.nnet": "softsign"},
    "theano.tensor.signal": {},
    **{
        f"theano.tensor.signal.{name}": {f".signal.{name}": ALL_NAMES}
        for name in ("conv", "downsample", "pool")
    },
}
