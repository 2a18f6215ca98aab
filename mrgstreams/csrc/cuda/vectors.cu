// The kernels of the distributions in distributions/vectors.h. `fill_elements` draws into the
// workspace, and `finish_vectors` makes the samples from that.
//
// Operand 0 is alpha or the mean, for each element. Operand 1 is the factor of the covariance, for
// each vector, and has dtype float32 or float64.
#include "../distributions/vectors.h"
#include "elementwise.h"

namespace mrg::cuda {

namespace by_name {
using dirichlet = DirichletWeight;
using cholesky_normal_f32 = UncorrelatedNormal<float>;
using cholesky_normal_f64 = UncorrelatedNormal<double>;
struct multivariate_normal_f32 : UncorrelatedNormal<float> {};
struct multivariate_normal_f64 : UncorrelatedNormal<double> {};
}  // namespace by_name

using Element = by_name::MRG_DISTRIBUTION;
using Real = ValueOf<Element>;

constexpr bool IS_DIRICHLET = std::is_same_v<Element, DirichletWeight>;
constexpr bool IS_TRIANGULAR = std::is_same_v<Element, UncorrelatedNormal<Real>>;

MRG_COLD void report_values(const KernelParams &params, ReportKind kind, int64_t element,
                            double factor_entry)
{
    ErrorDetails *details = report_error(params, kind, element);
    if (!details) return;
    details->values[0] = get_reported_value<double, 0>(params, element);
    details->values[1] = {to_bits(factor_entry), 8};
}

MRG_FN void finish_normal(const KernelParams &params, int64_t element)
{
    const auto [vector, row] = divide(element, params.row_length);
    const Matrix factor = {get_address(params, 1, vector),
                           std::is_same_v<OperandType<1>, float> ? 4 : 8, params.row_length.value,
                           params.core_strides[0], params.core_strides[1]};
    const Real mean = read_operand<Real, 0>(params, element);

    const double max_finite =
        params.spec.strict && IS_HALF<Output> ? get_max_finite<Output>() : get_max_finite<Real>();
    if (!(abs(mean) <= max_finite)) report_values(params, REPORT_PARAMETERS, element, 1);
    if (IS_TRIANGULAR) {
        const int64_t extent = factor.get_row_extent(row);
        for (int64_t column = 0; column < extent; column++)
            if (!(abs(Real(factor(row, column))) <= max_finite))
                report_values(params, REPORT_PARAMETERS, element, factor(row, column));
        if (extent > row + 1) report_values(params, REPORT_UPPER_TRIANGLE, element, 0);
    }

    Real entry[1];
    correlate(factor, row, static_cast<const Real *>(params.workspace) + element - row, entry);
    store_output(params, element, entry[0] + mean);
}

MRG_KERNEL(fill_elements, BLOCK_THREADS) { ElementwiseExecutor<Element, Real>::fill(params); }

// One thread sums each vector in order, since any other order would round unlike the CPU.
MRG_KERNEL(normalize_vectors, BLOCK_THREADS)
{
    const int64_t length = params.row_length.value;
    for_each_index(IS_DIRICHLET ? params.row_count.value : 0, [&](int64_t vector) {
        const int64_t first = vector * length;
        int64_t peak = first;
        for (int64_t i = first + 1; i < first + length; i++)
            if (read_operand<double, 0>(params, i) > read_operand<double, 0>(params, peak))
                peak = i;
        if (read_operand<double, 0>(params, peak) < MIN_PEAK_CONCENTRATION)
            report_values(params, REPORT_PARAMETERS, peak, 0);
        softmax(static_cast<double *>(params.workspace) + first, 1, length);
    });
}

MRG_KERNEL(finish_vectors, BLOCK_THREADS)
{
    for_each_index(params.output_count, [&](int64_t element) {
        if (IS_DIRICHLET)
            store_output(params, element, static_cast<const Real *>(params.workspace)[element]);
        else finish_normal(params, element);
    });
}

}  // namespace mrg::cuda
