// The multivariate normal: validation and factorization of its matrices, and correlation of
// standard normals.
#pragma once

#include "vectors.h"

namespace mrg::MRG_TARGET {

constexpr int64_t MAX_ORDER = 1 << 16;  // a matrix of 32 GiB

// The matrices of a parameter, broadcast to a batch shape.
struct MatrixBatch {
    const mrg_array &array;
    Operand offsets;

    MatrixBatch(const mrg_array &array, Shape batch) : array(array)
    {
        offsets.align(array, batch, 2);
    }

    MRG_FN Matrix operator[](int64_t index) const
    {
        const int64_t *strides = array.strides + array.ndim - 2;
        return {offsets.locate(index), array.itemsize, array.shape[array.ndim - 1], strides[0],
                strides[1]};
    }

    // The number of consecutive indices from `index` that refer to the same matrix.
    MRG_FN int64_t count_repeats(int64_t index) const
    {
        const int64_t last = offsets.ndim - 1, length = offsets.lengths[last];
        return offsets.strides[last] ? 1 : length - index % length;
    }
};

// The batch shape of `matrices`, with every broadcast axis reduced to length 1.
inline Shape get_distinct_batch_shape(mrg_array matrices, int64_t lengths[MRG_MAX_NDIM])
{
    matrices.ndim -= 2;
    return get_joint_shape(&matrices, 1, lengths);
}

inline bool check_triangular(const DrawPlan &plan, const mrg_array &chol)
{
    int64_t lengths[MRG_MAX_NDIM];
    const Shape batch = get_distinct_batch_shape(chol, lengths);
    const MatrixBatch matrices(chol, batch);
    for (int64_t index = 0, count = batch.count(); index < count; index++) {
        const Matrix matrix = matrices[index];
        for (int64_t i = 0; i < matrix.order; i++)
            if (matrix.get_row_extent(i) > i + 1)
                return plan.status.fail(
                    Error::VALUE,
                    "chol must be lower triangular, but chol[..., %lld, %lld] is not 0; transpose "
                    "an upper triangular factor, or pass cov",
                    (long long)i, (long long)matrix.get_row_extent(i) - 1);
    }
    return true;
}

// The factor of each distinct matrix in `cov`. An invalid matrix sets `plan.status`.
class Factors {
  public:
    mrg_array array;

    Factors(const DrawPlan &plan, const mrg_array &cov)
        : order(cov.shape[cov.ndim - 1]), batch(get_distinct_batch_shape(cov, lengths)),
          memory(plan.status,
                 batch.count() * CovarianceFactorizer::get_scratch_size(order) * sizeof(double))
    {
        const int64_t scratch_size = CovarianceFactorizer::get_scratch_size(order),
                      count = batch.count();
        array = {memory.as<char>(), sizeof(double), cov.ndim, lengths, strides};
        lengths[batch.ndim] = lengths[batch.ndim + 1] = order;
        strides[batch.ndim] = sizeof(double), strides[batch.ndim + 1] = order * sizeof(double);
        for (int64_t axis = 0; axis < batch.ndim; axis++)
            strides[axis] = batch.drop_leading(axis + 1).count() * scratch_size * sizeof(double);
        if (!memory.data) return;

        const MatrixBatch matrices(cov, batch);
        const int64_t matrices_per_task = ceil_div(1 << 14, scratch_size);
        parallel_for(plan, ceil_div(count, matrices_per_task), [&](int64_t task) {
            for (int64_t i = task * matrices_per_task;
                 i < min(count, (task + 1) * matrices_per_task); i++)
                factorize(plan.status, matrices[i], memory.as<double>() + i * scratch_size);
        });
    }

  private:
    int64_t lengths[MRG_MAX_NDIM], strides[MRG_MAX_NDIM], order;
    Shape batch;
    ScratchBuffer memory;

    static void factorize(Status &status, Matrix cov, double *scratch)
    {
        const auto should_continue = [&] { return cov.order < 1024 || status.should_continue(); };
        CovarianceFactorizer factorizer(cov, scratch);
        const bool is_symmetric = factorizer.is_symmetric();
        if (is_symmetric && factorizer.factorize(should_continue)) return;
        const long long i = factorizer.invalid_row, j = factorizer.invalid_column;
        if (!is_symmetric)
            status.fail(Error::VALUE,
                        "cov must be symmetric, got cov[..., %lld, %lld]=%g and "
                        "cov[..., %lld, %lld]=%g; if it is a Cholesky factor, pass it as chol",
                        i, j, cov(i, j), j, i, cov(j, i));
        else
            status.fail(Error::VALUE,
                        "cov must be positive semidefinite, but its factorization fails at "
                        "cov[..., %lld, %lld]=%g; if rounding is the cause, add a small value to "
                        "its diagonal",
                        i, j, cov(i, j));
    }
};

// Transforms up to WIDTH standard vectors that share `factor` into samples, in place. `standard` is
// scratch space.
template <int WIDTH, class Real>
void correlate_panel(Block<Real> panel, Matrix factor, const Real *means, Real *__restrict standard)
{
    const int64_t length = panel.length, count = min<int64_t>(panel.count, WIDTH);
    if (count < WIDTH) memset(standard, 0, WIDTH * length * sizeof(Real));
    for (int64_t j = 0; j < length; j++)
        for (int v = 0; v < count; v++) standard[j * WIDTH + v] = panel.values[v * length + j];
    for (int64_t i = 0; i < length; i++) {
        Real entries[WIDTH];
        correlate(factor, i, standard, entries);
        for (int v = 0; v < count; v++) panel.values[v * length + i] = entries[v];
    }
    for (int64_t i = 0; i < count * length; i++) panel.values[i] += means[i];
}

template <class Real> void fill_correlated(const DrawPlan &plan, const mrg_array &factor_array)
{
    constexpr int WIDTH = PANEL_WIDTH<Real>;
    const MatrixBatch factors(factor_array, get_batch_shape(plan));
    Operand mean, mean_offsets;
    mean.align(plan.parameter(0), plan.out_shape());
    mean_offsets.align(plan.parameter(0), get_batch_shape(plan), 1);
    for_each_block<Real>(plan, [&](Block<Real> block) {
        const int64_t length = block.length, max_panel_width = min<int64_t>(block.count, WIDTH);
        const ScratchBuffer scratch(plan.status, (WIDTH + max_panel_width) * length * sizeof(Real));
        if (!scratch.data) return;
        Real *standard = scratch.as<Real>(), *means = standard + WIDTH * length;
        if (mean_offsets.is_scalar())
            gather(mean, TYPE_OF<Real>, 0, int(max_panel_width * length), means);

        draw_block<UncorrelatedNormal<Real>>(plan, block, nullptr);
        for (int64_t done = 0, count; done < block.count && plan.status.ok(); done += count) {
            const int64_t first = block.first + done;
            count = min(min(block.count - done, max_panel_width), factors.count_repeats(first));
            if (count < WIDTH / 8) count = 1;
            if (!mean_offsets.is_scalar())
                gather(mean, TYPE_OF<Real>, first * length, int(count * length), means);
            const auto correlate_function =
                count == 1 ? correlate_panel<1, Real> : correlate_panel<WIDTH, Real>;
            correlate_function({first, count, length, block.values + done * length}, factors[first],
                               means, standard);
        }
    });
}

inline bool prepare_correlated(DrawPlan &plan)
{
    if (get_vector_length(plan) > MAX_ORDER)
        return plan.status.fail(Error::VALUE, "cov or chol may have at most %lld rows, got %lld",
                                (long long)MAX_ORDER, (long long)get_vector_length(plan));
    return prepare_vectors(plan, 4 + get_vector_length(plan) / 32.0);
}

inline bool prepare_with_chol(DrawPlan &plan)
{
    return prepare_correlated(plan) &&
           (!plan.parameter(1).data || check_triangular(plan, plan.parameter(1)));
}

inline bool prepare_with_cov(DrawPlan &plan)
{
    if (!prepare_correlated(plan)) return false;
    // If the draw runs now, `fill` reports an invalid matrix before it writes any output.
    if (plan.parameter(1).data && !plan.call.out.data)
        const Factors unused(plan, plan.parameter(1));
    return plan.status.ok();
}

template <class Real> void fill_with_chol(const DrawPlan &plan)
{
    fill_correlated<Real>(plan, plan.parameter(1));
}

template <class Real> void fill_with_cov(const DrawPlan &plan)
{
    const Factors factors(plan, plan.parameter(1));
    if (plan.status.ok()) fill_correlated<Real>(plan, factors.array);
}

constexpr Parameter WITH_CHOL[] = {MEAN, CHOL}, WITH_COV[] = {MEAN, COV};

template <class Real> constexpr DistributionEntry make_chol_entry(const char *name)
{
    return {name,
            TYPE_OF<Real>,
            2,
            WITH_CHOL,
            TYPES_OF<Real, Real>,
            prepare_with_chol,
            fill_with_chol<Real>,
            nullptr};
}

// `cov` stays in double precision, since rounding would not preserve singularity.
template <class Real> constexpr DistributionEntry make_cov_entry(const char *name)
{
    return {name,
            TYPE_OF<Real>,
            2,
            WITH_COV,
            TYPES_OF<Real, double>,
            prepare_with_cov,
            fill_with_cov<Real>,
            nullptr};
}

inline bool prepare_factors(DrawPlan &plan)
{
    plan.word_count = 1;  // it reads none, but `fill` is skipped for 0 words
    return check_core_shape(plan, 0) && check_domain(plan, 0, MRG_FLOAT64);
}

inline void fill_factors(const DrawPlan &plan)
{
    const Factors factors(plan, plan.parameter(0));
    if (!plan.status.ok()) return;
    Operand entries;
    entries.align(factors.array, plan.size());
    double *out = reinterpret_cast<double *>(plan.call.out.data);
    for_each_chunk(plan, plan.size().count(), [&](int64_t offset, int count) {
        gather(entries, MRG_FLOAT64, offset, count, out + offset);
        return true;
    });
}

// Outputs the factors, for gradients. The size is the shape of `cov`.
constexpr DistributionEntry make_factor_entry(const char *name)
{
    return {name, MRG_FLOAT64, 1, &COV, TYPES_OF<double>, prepare_factors, fill_factors, nullptr};
}

}  // namespace mrg::MRG_TARGET
