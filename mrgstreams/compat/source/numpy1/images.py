"""The image functions that `scipy.misc` had until SciPy 1.2, implemented with Pillow."""

__lazy_modules__ = ["PIL"]

from typing import Any

import numpy as np
from PIL import Image, ImageFilter

_RESAMPLING = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "cubic": 3}
_MODES_BY_CHANNEL_COUNT = {3: "RGB", 4: "RGBA"}


def bytescale(data: Any, cmin: Any = None, cmax: Any = None, high: Any = 255, low: Any = 0) -> Any:
    """Map the range from `cmin` to `cmax` to bytes from `low` to `high`. Bytes are unchanged."""
    if data.dtype == np.uint8:
        return data
    if not 0 <= low <= high <= 255:
        raise ValueError(f"0 <= low <= high <= 255 is required, got low={low} and high={high}")
    cmin = data.min() if cmin is None else cmin
    cmax = data.max() if cmax is None else cmax
    if cmax < cmin:
        raise ValueError(f"cmax={cmax} must not be less than cmin={cmin}")
    scale = (high - low) / float((cmax - cmin) or 1)
    offset = data - (float(cmin) if data.dtype.kind == "f" else cmin)
    return ((offset * scale + low).clip(low, high) + 0.5).astype(np.uint8)


def toimage(
    arr: Any,
    high: Any = 255,
    low: Any = 0,
    cmin: Any = None,
    cmax: Any = None,
    pal: Any = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Any:
    """Return the image of `arr`, scaled by `bytescale` unless `mode` is "F", "I" or "1"."""
    data = np.asarray(arr)
    if data.ndim == 2:
        if mode == "F":
            return Image.fromarray(data.astype(np.float32))
        if mode == "1":
            return Image.fromarray(data > high)
        if mode == "I":
            cmin, cmax = data.min() if cmin is None else cmin, data.max() if cmax is None else cmax
            scaled = (data * 1.0 - cmin) * (high - low) / (cmax - cmin) + low
            return Image.fromarray(scaled.astype(np.int32))
        image = Image.fromarray(bytescale(data, cmin, cmax, high, low))
        if pal is not None or mode == "P":
            palette = np.arange(256).repeat(3) if pal is None else pal
            image.putpalette(np.asarray(palette, np.uint8).tobytes())
        return image
    channel_counts = [count for count in _MODES_BY_CHANNEL_COUNT if count in data.shape]
    if data.ndim != 3 or not channel_counts:
        raise ValueError(f"arr must have 2 axes, or 3 with one of length 3 or 4, got {data.shape}")
    if channel_axis is None:
        channel_axis = data.shape.index(channel_counts[0])
    pixels = np.moveaxis(bytescale(data, cmin, cmax, high, low), channel_axis, -1)
    row_count, column_count, channel_count = pixels.shape
    mode = mode or _MODES_BY_CHANNEL_COUNT[channel_count]
    return Image.frombytes(mode, (column_count, row_count), pixels.tobytes())


def fromimage(im: Any, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    """Return the pixels of `im` in `mode`, or as float32 gray levels with `flatten`."""
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    if mode is not None:
        im = im.convert(mode)
    if flatten or im.mode == "1":
        im = im.convert("F" if flatten else "L")
    return np.array(im)


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    with Image.open(name) as image:
        return fromimage(image, flatten, mode)


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    toimage(arr, channel_axis=2).save(name, format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> np.ndarray:
    """Resize `arr`. `size` is a percentage (int), a fraction (float), or (rows, columns)."""
    image = toimage(arr, mode=mode)
    if np.ndim(size):
        new_size = (int(size[1]), int(size[0]))
    else:
        factor = size / 100 if isinstance(size, int | np.integer) else size
        new_size = (int(image.width * factor), int(image.height * factor))
    return fromimage(image.resize(new_size, _RESAMPLING[interp]))


def imrotate(arr: Any, angle: float, interp: str = "bilinear") -> np.ndarray:
    return fromimage(toimage(arr).rotate(angle, _RESAMPLING[interp]))


def imfilter(arr: Any, ftype: str) -> np.ndarray:
    return fromimage(toimage(arr).filter(getattr(ImageFilter, ftype.upper())))


def imshow(arr: Any) -> None:
    toimage(arr).show()
