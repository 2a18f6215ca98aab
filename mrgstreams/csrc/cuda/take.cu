// Copies items of `row_length` values each from `workspace`, by the indices in `rows`.
#include "device.h"

namespace mrg::cuda {

MRG_KERNEL(take_items, BLOCK_THREADS)
{
    const Output *items = static_cast<const Output *>(params.workspace);
    for_each_index(params.output_count, [&](int64_t element) {
        const auto [item, offset] = divide(element, params.row_length);
        store_output(params, element, items[params.rows[item] * params.row_length.value + offset]);
    });
}

}  // namespace mrg::cuda
