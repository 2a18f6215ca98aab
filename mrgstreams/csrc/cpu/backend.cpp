// All vectorized code, and the distribution table. setup.py compiles this file once per instruction
// set, with MRG_TARGET as the name of its namespace.
#include "../distributions/list.h"
#include "categorical.h"
#include "elements.h"
#include "multivariate_normal.h"
#include "shuffles.h"
#include "substreams.h"

namespace mrg::MRG_TARGET {

#define ELEMENTWISE(name, ...) make_elementwise_entry<__VA_ARGS__>(#name),
#define CATEGORICAL_ENTRY(name, ...) make_categorical_entry(#name, CATEGORICAL_RULE<__VA_ARGS__>),

// clang-format off
constexpr DistributionEntry DISTRIBUTIONS[] = {
    MRG_ELEMENTWISE_DISTRIBUTIONS(ELEMENTWISE)
    MRG_CATEGORICAL_DISTRIBUTIONS(CATEGORICAL_ENTRY)
    make_dirichlet_entry("dirichlet"),
    make_cov_entry<float>("multivariate_normal_f32"),
    make_cov_entry<double>("multivariate_normal_f64"),
    make_chol_entry<float>("cholesky_normal_f32"),
    make_chol_entry<double>("cholesky_normal_f64"),
    make_factor_entry("covariance_factor"),
    make_shuffle_entry<Shuffle::PERMUTATION>("permutation"),
    make_shuffle_entry<Shuffle::FLAT_PERMUTATION>("flat_permutation"),
    make_shuffle_entry<Shuffle::SAMPLE>("sample"),
};
// clang-format on

const Backend backend = {DISTRIBUTIONS, sizeof DISTRIBUTIONS / sizeof *DISTRIBUTIONS,
                         seed,          find_invalid,
                         advance,       refill};

}  // namespace mrg::MRG_TARGET
