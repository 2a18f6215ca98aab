"""Convolution and its gradients as matrix products on NumPy arrays.

For each group, `output = filters @ patches`, where `patches` has a row for each channel and tap,
and a column for each image and output position. Unshared filters have one such product for each
position, with a column for each image.
"""

import math
from collections.abc import Sequence

import numpy as np

from mrgstreams.compat.nnet.ops.windowed import CHUNK_ELEMENTS
from mrgstreams.compat.nnet.ops.windows import Windows, fold, unfold
from mrgstreams.linkers.numpy.tiles import MAX_THREAD_COUNT, run_products_in_threads

MINIMUM_COLUMN_COUNT = 512  # for a matrix product to reach full speed
_SHORT_ROW_LENGTH = 16  # below this, NumPy spends longer starting a row than copying it


class Im2col:
    """Computes any one of `images`, `filters` and `output` in place from the other two."""

    def __init__(
        self,
        images: np.ndarray,
        filters: np.ndarray,
        output: np.ndarray,
        windows: Sequence[Windows],
        group_count: int,
        is_unshared: bool,
    ) -> None:
        self.images, self.output, self.windows = images, output, windows
        self.group_count, self.is_unshared = group_count, is_unshared
        self.sizes = [axis.size for axis in windows]
        self.position_count = math.prod(output.shape[2:])
        patch_length = images.shape[1] * math.prod(self.sizes)
        self.filters = self._reshape_to_matrices(filters, len(filters), patch_length // group_count)

        column_count = CHUNK_ELEMENTS // max(patch_length, len(filters), 1)
        column_count = max(column_count, MINIMUM_COLUMN_COUNT)
        self.chunk_size = -(-column_count // self.position_count)
        if is_unshared:
            self.chunk_size = max(len(images), 1)
        # The batch axis follows the channels, or is last if that gives longer rows to copy.
        row_length = next((n for n in output.shape[:1:-1] if n > 1), 1)
        is_row_short = row_length < min(_SHORT_ROW_LENGTH, self.chunk_size, len(images))
        self.is_batch_last = is_unshared or is_row_short
        self.batch_axis = -1 if self.is_batch_last else 1

    def compute_output(self) -> None:
        run_products_in_threads(self._compute_output_chunk, self._split_batch())

    def compute_images(self) -> None:
        run_products_in_threads(self._compute_images_chunk, self._split_batch())

    def compute_filters(self) -> None:
        """Sum the chunks in a fixed order, which does not depend on the number of threads."""
        chunks = self._split_batch()
        partial_sums = dict.fromkeys(range(min(len(chunks), MAX_THREAD_COUNT)), self.filters)

        def sum_chunks(index: int) -> None:
            first, *others = chunks[index :: len(partial_sums)]
            partial_sums[index] = self._compute_filters_chunk(first)
            for chunk in others:
                partial_sums[index] += self._compute_filters_chunk(chunk)

        run_products_in_threads(sum_chunks, list(partial_sums))
        self.filters[...] = 0
        for partial_sum in partial_sums.values():
            self.filters += partial_sum

    def _compute_output_chunk(self, chunk: slice) -> None:
        output = np.moveaxis(self.output[chunk], 0, self.batch_axis)
        product = self.filters @ self._unfold_images(chunk)
        output[...] = self._reshape_from_matrices(product, output.shape)

    def _compute_filters_chunk(self, chunk: slice) -> np.ndarray:
        return self._get_output_matrices(chunk) @ self._unfold_images(chunk).mT

    def _compute_images_chunk(self, chunk: slice) -> None:
        images = np.moveaxis(self.images[chunk], 0, self.batch_axis)
        columns = np.moveaxis(self.output[chunk], 0, self.batch_axis).shape[1:]
        product = self.filters.mT @ self._get_output_matrices(chunk)
        patches = self._reshape_from_matrices(product, (len(images), *self.sizes, *columns))
        for axis, windows in enumerate(self.windows, -len(self.windows) - self.is_batch_last):
            patches = fold(patches, axis, windows, images.shape[axis])
        images[...] = patches

    def _split_batch(self) -> list[slice]:
        starts = range(0, len(self.images), self.chunk_size)
        return [slice(start, start + self.chunk_size) for start in starts]

    def _unfold_images(self, chunk: slice) -> np.ndarray:
        images = self.images[chunk]
        patches = np.moveaxis(images, 0, self.batch_axis)
        if self.is_batch_last:
            patches = np.ascontiguousarray(patches)
        # The last axis has the shortest runs, so it goes first, while there is least to copy.
        for axis in range(-1, -len(self.windows) - 1, -1):
            patches = unfold(patches, axis - self.is_batch_last, self.windows[axis])
        return self._reshape_columns(patches, images.shape[1] * math.prod(self.sizes), len(images))

    def _get_output_matrices(self, chunk: slice) -> np.ndarray:
        output = self.output[chunk]
        columns = np.moveaxis(output, 0, self.batch_axis)
        return self._reshape_columns(columns, output.shape[1], len(output))

    def _reshape_columns(self, x: np.ndarray, row_count: int, image_count: int) -> np.ndarray:
        column_count = image_count if self.is_unshared else image_count * self.position_count
        return self._reshape_to_matrices(x, row_count, column_count)

    def _reshape_to_matrices(self, x: np.ndarray, row_count: int, column_count: int) -> np.ndarray:
        """Return one matrix for each group, and for each position if the filters are unshared."""
        rows = self.group_count, row_count // self.group_count
        if self.is_unshared:
            return x.reshape(*rows, self.position_count, column_count).swapaxes(1, 2)
        return x.reshape(*rows, column_count)

    def _reshape_from_matrices(self, x: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        return (x.swapaxes(1, 2) if self.is_unshared else x).reshape(shape)
