// Distributions whose sample is a vector. Each is an elementwise draw of the same size, followed by
// a function of each vector. A draw can therefore be partitioned along any axis but the last.
#pragma once

#include "../math/covariance.h"
#include "../math/normal_quantile.h"
#include "gamma.h"

namespace mrg {

// By inversion, since a Box-Muller pair would couple a vector to another one half the draw away.
template <class Real> struct UncorrelatedNormal : Distribution {
    static constexpr Parameters<> parameters = {};

    MRG_FN Real attempt(RandomBits<1> random_bits) const
    {
        return normal_quantile(to_tail<Real>(random_bits[0]));
    }
};

// Sets `entries` to row i of `factor` times each of the WIDTH columns of `standard`.
template <int WIDTH, class Real>
MRG_FN void correlate(Matrix factor, int64_t i, const Real *standard, Real (&entries)[WIDTH])
{
    for (Real &entry : entries) entry = 0;
    for (int64_t j = 0, end = factor.get_row_extent(i); j < end; j++) {
        const Real weight = Real(factor(i, j));
        for (int v = 0; v < WIDTH; v++)
            entries[v] = fma(weight, standard[j * WIDTH + v], entries[v]);
    }
}

// A sample is `correlate` applied to UncorrelatedNormal, plus the mean. The factor is `chol`, or
// CovarianceFactorizer's factor of `cov`.
constexpr Parameter MEAN = {"mean", FINITE, FINITE, 1};
constexpr Parameter COV = {"cov", FINITE, FINITE, 2}, CHOL = {"chol", FINITE, FINITE, 2};

// A Dirichlet sample is a vector of gamma variates divided by their sum (Devroye, 1986, section
// XI.4). They are drawn as logarithms, since a small alpha makes them underflow, and as doubles,
// since floats can tie.
using DirichletWeight = LogGamma<double>;

constexpr Domain CONCENTRATION = NON_NEGATIVE_SHAPE;
constexpr Parameter ALPHA = {"alpha", CONCENTRATION, CONCENTRATION, 1};

// Each vector of alpha needs an entry of at least this value. Otherwise the logarithms of all of
// its gamma variates can overflow.
constexpr double MIN_PEAK_CONCENTRATION = 1e-300;

// Applies the softmax in place to `count` vectors of `length` values.
MRG_FN void softmax(double *values, int64_t count, int64_t length)
{
    double *const end = values + count * length;
    for (double *vector = values; vector < end; vector += length) {
        double maximum = vector[0];
        for (int64_t i = 1; i < length; i++) maximum = max(vector[i], maximum);
        for (int64_t i = 0; i < length; i++) vector[i] -= maximum;
    }
    for (int64_t i = 0; i < count * length; i++) values[i] = exp(values[i]);
    for (double *vector = values; vector < end; vector += length) {
        double total = 0;
        for (int64_t i = 0; i < length; i++) total += vector[i];
        const double scale = 1 / total;
        for (int64_t i = 0; i < length; i++) vector[i] *= scale;
    }
}

}  // namespace mrg
