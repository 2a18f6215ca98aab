"""The names in Theano's pickles that resolve to proxy classes, by module."""

_GPU_CORRELATION = """GpuCorrMM GpuCorrMM_gradInputs GpuCorrMM_gradWeights GpuCorr3dMM
    GpuCorr3dMM_gradInputs GpuCorr3dMM_gradWeights"""
_GPU_BASIC = """GpuAlloc GpuAllocEmpty GpuContiguous GpuEye GpuFromHost GpuJoin GpuReshape GpuSplit
    HostFromGpu"""
_GPU_SUBTENSOR = """GpuAdvancedIncSubtensor1 GpuAdvancedIncSubtensor1_dev20 GpuAdvancedSubtensor1
    GpuIncSubtensor GpuSubtensor"""
_GPU_DNN = """GpuDnnBatchNorm GpuDnnBatchNormGrad GpuDnnBatchNormInference GpuDnnConv GpuDnnConvDesc
    GpuDnnConvGradI GpuDnnConvGradW GpuDnnPool GpuDnnPoolDesc GpuDnnPoolGrad GpuDnnSoftmax
    GpuDnnSoftmaxGrad"""
_GPU_NNET = """GpuCrossentropySoftmax1HotWithBiasDx GpuCrossentropySoftmaxArgmax1HotWithBias
    GpuSoftmax GpuSoftmaxWithBias"""

OPS = {
    "gpuarray.basic_ops": f"{_GPU_BASIC} GpuToGpu GpuTri",
    "gpuarray.blas": f"{_GPU_CORRELATION} GpuDot22 GpuGemm GpuGemmBatch GpuGemv GpuGer",
    "gpuarray.dnn": f"{_GPU_DNN} GpuDnnReduction",
    "gpuarray.elemwise": "GpuCAReduceCPY GpuCAReduceCuda GpuDimShuffle GpuElemwise",
    "gpuarray.extra_ops": "GpuCumOp GpuCumsumOp",
    "gpuarray.multinomial": "GPUAChoiceFromUniform GPUAMultinomialFromUniform",
    "gpuarray.neighbours": "GpuImages2Neibs",
    "gpuarray.nnet": _GPU_NNET,
    "gpuarray.pool": "GpuAveragePoolGrad GpuDownsampleFactorMaxGradGrad GpuMaxPoolGrad GpuPool",
    "gpuarray.reduction": "GpuMaxAndArgmax",
    "gpuarray.rng_mrg": "GPUA_mrg_uniform",
    "gpuarray.subtensor": f"""{_GPU_SUBTENSOR} GpuAdvancedBooleanIncSubtensor
        GpuAdvancedBooleanSubtensor GpuAdvancedIncSubtensor GpuAdvancedSubtensor GpuAllocDiag
        GpuExtractDiag""",
    "sandbox.cuda.basic_ops": f"""{_GPU_BASIC} {_GPU_SUBTENSOR} GpuCAReduce GpuDimShuffle
        GpuElemwise GpuFlatten GpuShape""",
    "sandbox.cuda.blas": f"""{_GPU_CORRELATION} GpuBatchedDot GpuConv GpuDot22 GpuDot22Scalar
        GpuDownsampleFactorMax GpuDownsampleFactorMaxGrad GpuDownsampleFactorMaxGradGrad GpuGemm
        GpuGemv GpuGer""",
    "sandbox.cuda.dnn": f"{_GPU_DNN} GpuDnnConv3d GpuDnnConv3dGradI GpuDnnConv3dGradW",
    "sandbox.cuda.extra_ops": "GpuCumsum",
    "sandbox.cuda.neighbours": "GpuImages2Neibs",
    "sandbox.cuda.nnet": _GPU_NNET,
    "compile.builders": "OpFromGraph",
    "compile.ops": "DeepCopyOp OutputGuard Rebroadcast Shape Shape_i SpecifyShape ViewOp",
    "gradient": "ConsiderConstant DisconnectedGrad GradClip GradScale UndefinedGrad ZeroGrad",
    "ifelse": "IfElse",
    "printing": "Print",
    "sandbox.multinomial": "ChoiceFromUniform GpuMultinomialFromUniform MultinomialFromUniform",
    "sandbox.rng_mrg": "GPU_mrg_uniform GPUA_mrg_uniform mrg_uniform",
    "scan_module.scan_op": "Scan",
    "tensor.basic": """Alloc AllocDiag AllocEmpty ARange Argmax Choose Dot ExtractDiag Eye Flatten
        Join MaxAndArgmax Mean Nonzero PermuteRowElements Reshape ScalarFromTensor Split
        TensorFromScalar Tile Tri""",
    "tensor.blas": "BatchedDot Dot22 Dot22Scalar Gemm Gemv Ger",
    "tensor.blas_c": "CGemv CGer",
    "tensor.blas_scipy": "ScipyGer",
    "tensor.elemwise": "All Any CAReduce DimShuffle Elemwise Prod ProdWithoutZeros Sum",
    "tensor.extra_ops": """Bartlett CpuContiguous CumOp CumprodOp CumsumOp DiffOp FillDiagonal
        FillDiagonalOffset RavelMultiIndex RepeatOp SearchsortedOp Unique UnravelIndex""",
    "tensor.fft": "IRFFTOp RFFTOp",
    "tensor.nlinalg": """AllocDiag Det Eig Eigh EighGrad MatrixInverse MatrixPinv QRFull
        QRIncomplete SVD TensorInv TensorSolve""",
    "tensor.nnet.abstract_conv": """AbstractConv2d AbstractConv2d_gradInputs
        AbstractConv2d_gradWeights AbstractConv3d AbstractConv3d_gradInputs
        AbstractConv3d_gradWeights""",
    "tensor.nnet.blocksparse": "SparseBlockGemv SparseBlockOuter",
    "tensor.nnet.bn": """AbstractBatchNormInference AbstractBatchNormTrain
        AbstractBatchNormTrainGrad""",
    "tensor.nnet.conv": "ConvOp",
    "tensor.nnet.corr": "CorrMM CorrMM_gradInputs CorrMM_gradWeights",
    "tensor.nnet.corr3d": "Corr3dMM Corr3dMM_gradInputs Corr3dMM_gradWeights",
    "tensor.nnet.neighbours": "Images2Neibs",
    "tensor.nnet.nnet": """CrossentropyCategorical1Hot CrossentropyCategorical1HotGrad
        CrossentropySoftmax1HotWithBiasDx CrossentropySoftmaxArgmax1HotWithBias LogSoftmax Softmax
        SoftmaxGrad SoftmaxWithBias""",
    "tensor.opt": "Assert MakeVector",
    "tensor.raw_random": "RandomFunction",
    "tensor.signal.downsample": """DownsampleFactorMax DownsampleFactorMaxGrad
        DownsampleFactorMaxGradGrad""",
    "tensor.signal.pool": "AveragePoolGrad DownsampleFactorMaxGradGrad MaxPoolGrad Pool",
    "tensor.slinalg": "Cholesky CholeskyGrad Eigvalsh Expm ExpmGrad Solve",
    "tensor.sort": "ArgSortOp SortOp TopKOp",
    "tensor.subtensor": """AdvancedBooleanIncSubtensor AdvancedBooleanSubtensor AdvancedIncSubtensor
        AdvancedIncSubtensor1 AdvancedSubtensor AdvancedSubtensor1 IncSubtensor Subtensor""",
    "tensor.type_other": "MakeSlice",
}

# The components of ops and of compiled functions.
COMPONENTS = {
    "compat": "DefaultOrderedDict",
    "compile.function_module": "Function FunctionMaker Supervisor",
    "compile.io": "In SymbolicInput SymbolicOutput",
    "compile.mode": "AddFeatureOptimizer Mode",
    "gof.cc": "CLinker OpWiseCLinker",
    "gof.destroyhandler": "DestroyHandler",
    "gof.fg": "FunctionGraph",
    "gof.link": "PerformLinker",
    "gof.opt": "ChangeTracker MergeFeature _metadict",
    "gof.optdb": "Query",
    "gof.toolbox": """History NoOutputFromInplace PreserveNames PreserveVariableAttributes
        ReplaceValidate""",
    "gof.type": "CDataType",
    "gof.vm": "VM_Linker",
    "gpuarray.elemwise": "GpuErfcinv GpuErfinv",
    "misc.frozendict": "frozendict",
    "misc.ordered_set": "Link OrderedSet",
    "printing": "_print_fn",
    "scalar.basic": """AND Abs Add Angle ArcCos ArcCosh ArcSin ArcSinh ArcTan ArcTan2 ArcTanh Cast
        Ceil Clip Complex ComplexFromPolar Composite Conj Cos Cosh Deg2Rad EQ Exp Exp2 Expm1 Floor
        GE GT Identity Imag IntDiv Inv Invert IsInf IsNan LE LT Log Log10 Log1p Log2 Maximum Minimum
        Mod Mul NEQ Neg OR Pow Rad2Deg Real RoundHalfAwayFromZero RoundHalfToEven Second Sgn Sin
        Sinh Sqr Sqrt Sub Switch Tan Tanh TrueDiv Trunc XOR float_out float_out_nocomplex int_out
        int_out_nocomplex real_out same_out same_out_float_only same_out_min8 same_out_nobool
        same_out_nocomplex specific_out transfer_type upcast_out upcast_out_min8
        upcast_out_no_complex upcast_out_nobool upgrade_to_float64 upgrade_to_float_no_complex""",
    "scalar.basic_scipy": """Chi2SF Erf Erfc Erfcinv Erfcx Erfinv Gamma GammaInc GammaIncC GammaL
        GammaLn GammaU I0 I1 Iv J0 J1 Jv Psi TriGamma""",
    "tensor.elemwise": "MulWithoutZeros",
    "tensor.nnet.bn": "BNComposite",
    "tensor.nnet.nnet": "ScalarSoftsign",
    "tensor.nnet.sigm": "ScalarSigmoid ScalarSoftplus UltraFastScalarSigmoid",
    "tensor.opt": "ShapeFeature",
    "tensor.raw_random": """RandomStateType choice_helper multinomial_helper permutation_helper
        random_integers_helper""",
    "tensor.type": """values_eq_approx_always_true values_eq_approx_remove_inf
        values_eq_approx_remove_inf_nan values_eq_approx_remove_nan""",
    "tensor.xlogx": "XlogX XlogY0",
}
