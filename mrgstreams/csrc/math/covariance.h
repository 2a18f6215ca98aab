// Computes a factor F with F F' = cov. Every sum has a fixed order, since no BLAS gives the same
// bits on every platform. See Higham (1990), "Analysis of the Cholesky decomposition of a
// semi-definite matrix".
#pragma once

#include "real.h"

namespace mrg {

// A view of a square matrix of floats or doubles. Strides are in bytes.
struct Matrix {
    const char *data;
    int64_t itemsize, order, row_stride, column_stride;

    MRG_FN double operator()(int64_t i, int64_t j) const
    {
        const char *entry = data + i * row_stride + j * column_stride;
        return itemsize == 4 ? *reinterpret_cast<const float *>(entry)
                             : *reinterpret_cast<const double *>(entry);
    }

    // The length of `row`, excluding trailing zeros.
    MRG_FN int64_t get_row_extent(int64_t row) const
    {
        int64_t length = order;
        while (length && (*this)(row, length - 1) == 0) length--;
        return length;
    }
};

class CovarianceFactorizer {
  public:
    // The entry at which `is_symmetric` or `factorize` failed.
    int64_t invalid_row = 0, invalid_column = 0;

    static MRG_FN int64_t get_scratch_size(int64_t order) { return order * (order + 2); }

    // The entries of `cov` are finite.
    MRG_FN CovarianceFactorizer(Matrix cov, double *scratch)
        : cov(cov), n(cov.order), columns(scratch), residual_variances(columns + n * n),
          deviations(residual_variances + n)
    {
        for (int64_t i = 0; i < n; i++) {
            deviations[i] = sqrt(max(cov(i, i), 0.0));
            max_variance = max(cov(i, i), max_variance);
        }
    }

    MRG_FN bool is_symmetric()
    {
        for (int64_t i = 0; i < n; i++)
            for (int64_t j = 0; j < i; j++)
                if (!is_within_tolerance(cov(i, j) - cov(j, i), i, j)) return false;
        return true;
    }

    // Writes the factor to the start of `scratch`, in column-major order. It is the Cholesky factor
    // unless `cov` is nearly singular: then its rows are permuted, and its last columns may be
    // zero. Returns false if `cov` is not positive semidefinite, or if `should_continue()` returns
    // false.
    template <class Callback> MRG_FN bool factorize(Callback should_continue)
    {
        if (factorize_unpivoted(should_continue)) return true;
        return reproduces_cov(factorize_pivoted(should_continue), should_continue);
    }

  private:
    static constexpr double ELIMINATED = -DBL_MAX;

    Matrix cov;
    int64_t n;
    double *columns, *residual_variances, *deviations, max_variance = 0;

    // The error that cancellation can leave in row i if `cov` is a difference of larger matrices,
    // such as a posterior covariance. It is relative to the largest variance of a variable that
    // covaries with i. The same relative error is also what an invalid block of small variances
    // looks like, so beyond double precision's own rounding it is capped in absolute terms.
    MRG_FN double get_cancellation_tolerance(int64_t i) const
    {
        constexpr double MAX_ABSOLUTE_ERROR = 1e-4, DOUBLE_ROUNDING = 0x1p-46;
        double related_variance = 0;
        for (int64_t j = 0; j < n; j++)
            if (cov(i, j) != 0 || cov(j, i) != 0)
                related_variance = max(cov(j, j), related_variance);
        const double relative_error = cov.itemsize == 4 ? 1e-7 : 1e-11;
        // An independent variable contributes at most the rounding of a unit variance.
        const double rounding = DOUBLE_ROUNDING * max(related_variance, min(max_variance, 1.0));
        return max(min(relative_error * related_variance, +MAX_ABSOLUTE_ERROR), rounding);
    }

    // Whether rounding, in float32 too, explains `error` in entry (i, j). Records the entry if not.
    MRG_FN bool is_within_tolerance(double error, int64_t i, int64_t j)
    {
        const double excess = abs(error) - 1e-4 * deviations[i] * deviations[j];
        if (excess <= 0 || excess <= get_cancellation_tolerance(i) ||
            excess <= get_cancellation_tolerance(j))
            return true;
        invalid_row = i, invalid_column = j;
        return false;
    }

    // Sets column k, from row `first` on, to the covariances with `pivot` minus the contribution of
    // the columns before k.
    MRG_FN double *compute_residual(int64_t k, int64_t pivot, int64_t first)
    {
        double *__restrict column = columns + k * n;
        for (int64_t i = 0; i < n; i++)
            column[i] = i < first ? 0 : fma(cov(pivot, i) - cov(i, pivot), 0.5, cov(i, pivot));
        for (int64_t j = 0; j < k; j++) {
            const double *previous = columns + j * n, weight = -previous[pivot];
            for (int64_t i = first; i < n; i++) column[i] = fma(previous[i], weight, column[i]);
        }
        return column;
    }

    // Returns false if a variable is nearly determined by the preceding ones, since errors then
    // grow.
    template <class Callback> MRG_FN bool factorize_unpivoted(Callback should_continue)
    {
        for (int64_t k = 0; k < n; k++) {
            double *column = compute_residual(k, k, k);
            if (!(column[k] > 0x1p-30 * abs(cov(k, k))) || !should_continue()) return false;
            const double root = sqrt(column[k]);
            for (int64_t i = k; i < n; i++) column[i] /= root;
        }
        return true;
    }

    // The residual variance of variable i that rounding alone could produce.
    MRG_FN double get_rounding_floor(int64_t i) const
    {
        return cov(i, i) * (double(n + 4) * 0x1p-50);
    }

    // The variable with the largest residual variance, or -1 if all are negligible.
    MRG_FN int64_t find_pivot() const
    {
        int64_t best = -1;
        for (int64_t i = 0; i < n; i++)
            if (residual_variances[i] > abs(get_rounding_floor(i)) &&
                (best < 0 || residual_variances[i] > residual_variances[best]))
                best = i;
        return best;
    }

    // Returns the rank.
    template <class Callback> MRG_FN int64_t factorize_pivoted(Callback should_continue)
    {
        for (int64_t i = 0; i < n; i++) residual_variances[i] = cov(i, i);
        int64_t rank = 0;
        for (int64_t pivot; (pivot = find_pivot()) >= 0 && should_continue(); rank++) {
            double *column = compute_residual(rank, pivot, 0);
            const double variance = residual_variances[pivot], root = sqrt(variance);
            for (int64_t i = 0; i < n; i++) {
                // Only rounding can exceed this limit, and a tiny pivot would amplify that error.
                const double limit = sqrt(max(variance, get_rounding_floor(i)));
                column[i] = residual_variances[i] == ELIMINATED
                                ? 0
                                : clamp(column[i] / root, -limit, limit);
                residual_variances[i] = fma(column[i], -column[i], residual_variances[i]);
            }
            residual_variances[pivot] = ELIMINATED;
        }
        return rank;
    }

    // For full rank, column `rank` aliases `residual_variances`. Zeroes the unused columns.
    template <class Callback> MRG_FN bool reproduces_cov(int64_t rank, Callback should_continue)
    {
        for (int64_t j = 0; j < n; j++) {
            if (!should_continue()) return false;
            const double *error = compute_residual(rank, j, j);
            for (int64_t i = j; i < n; i++)
                if (!is_within_tolerance(error[i], i, j)) return false;
        }
        for (int64_t i = rank * n; i < n * n; i++) columns[i] = 0;
        return true;
    }
};

}  // namespace mrg
