// The kernels of one elementwise distribution.
#include "../distributions/list.h"
#include "elementwise.h"

namespace mrg::cuda {

namespace by_name {
#define MRG_ALIAS(name, ...) using name = __VA_ARGS__;
MRG_ELEMENTWISE_DISTRIBUTIONS(MRG_ALIAS)
}  // namespace by_name

using Executor = ElementwiseExecutor<by_name::MRG_DISTRIBUTION, Output>;

MRG_KERNEL(fill_elements, BLOCK_THREADS) { Executor::fill(params); }

MRG_KERNEL(build_table, 1)
{
    Executor::build_table(params, decltype(by_name::MRG_DISTRIBUTION::fast_paths){});
}

}  // namespace mrg::cuda
