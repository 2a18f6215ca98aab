"""The `blas` module of both back ends: correlation and pooling by matrix products."""

from typing import Any

from mrgstreams.compat.nnet import corr
from mrgstreams.compat.nnet.ops.shapes import BorderMode
from mrgstreams.compat.signal.downsample import DownsampleFactorMax as GpuDownsampleFactorMax

__all__ = [
    "GpuCorr3dMM",
    "GpuCorr3dMM_gradInputs",
    "GpuCorr3dMM_gradWeights",
    "GpuCorrMM",
    "GpuCorrMM_gradInputs",
    "GpuCorrMM_gradWeights",
    "GpuDownsampleFactorMax",
]


class _PadAlias(corr.Correlation):
    """Accepts `pad`, the name of `border_mode` in Theano 0.7."""

    def __init__(
        self, border_mode: BorderMode = "valid", *geometry: Any, pad: Any = None, **options: Any
    ) -> None:
        has_pad = pad is not None and (isinstance(pad, str) or any(pad))
        super().__init__(pad if has_pad else border_mode, *geometry, **options)


class GpuCorrMM(_PadAlias, corr.CorrMM):
    pass


class GpuCorrMM_gradInputs(_PadAlias, corr.CorrMM_gradInputs):
    pass


class GpuCorrMM_gradWeights(_PadAlias, corr.CorrMM_gradWeights):
    pass


class GpuCorr3dMM(_PadAlias, corr.Corr3dMM):
    pass


class GpuCorr3dMM_gradInputs(_PadAlias, corr.Corr3dMM_gradInputs):
    pass


class GpuCorr3dMM_gradWeights(_PadAlias, corr.Corr3dMM_gradWeights):
    pass
