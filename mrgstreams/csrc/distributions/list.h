// The lists of elementwise and categorical distributions. Pickled graphs store the names, so they
// never change. Their order has no meaning.
//
// A draw of "x" uses the first of these entries that exists: theano_x_f32 or theano_x_f64 (only
// under Theano's conventions), x_f32 or x_f64, and x.
#pragma once

#include "bernoulli.h"
#include "categorical.h"
#include "closed_form.h"
#include "counts.h"
#include "gamma_derivatives.h"
#include "integers.h"
#include "negative_binomial.h"
#include "normal.h"
#include "truncated_normal.h"
#include "uniform.h"
#include "vectors.h"

// clang-format off
#define MRG_REAL_DISTRIBUTION(ENTRY, name, Struct)                                                 \
    ENTRY(name##_f32, Struct<float>) ENTRY(name##_f64, Struct<double>)

// ENTRY is a macro that takes a name and a type, which may contain commas.
#define MRG_ELEMENTWISE_DISTRIBUTIONS(ENTRY)                                                       \
    MRG_REAL_DISTRIBUTION(ENTRY, uniform, Uniform)                                                 \
    MRG_REAL_DISTRIBUTION(ENTRY, normal, Normal)                                                   \
    MRG_REAL_DISTRIBUTION(ENTRY, truncated_normal, TruncatedNormal)                                \
    MRG_REAL_DISTRIBUTION(ENTRY, widened_normal, WidenedNormal)                                    \
    ENTRY(bernoulli, Bernoulli<>)                                                                  \
    ENTRY(integers, Integers<false>)                                                               \
    ENTRY(random_integers, Integers<true>)                                                         \
    ENTRY(bits, RawBits)                                                                           \
    MRG_REAL_DISTRIBUTION(ENTRY, exponential, Exponential)                                         \
    MRG_REAL_DISTRIBUTION(ENTRY, weibull, Weibull)                                                 \
    MRG_REAL_DISTRIBUTION(ENTRY, laplace, Laplace)                                                 \
    MRG_REAL_DISTRIBUTION(ENTRY, logistic, Logistic)                                               \
    MRG_REAL_DISTRIBUTION(ENTRY, gumbel, Gumbel)                                                   \
    MRG_REAL_DISTRIBUTION(ENTRY, cauchy, Cauchy)                                                   \
    MRG_REAL_DISTRIBUTION(ENTRY, lognormal, Lognormal)                                             \
    MRG_REAL_DISTRIBUTION(ENTRY, cut_normal, IntervalTruncatedNormal)                              \
    MRG_REAL_DISTRIBUTION(ENTRY, cut_normal_slope, IntervalTruncatedNormalDerivative)              \
    MRG_REAL_DISTRIBUTION(ENTRY, uncorrelated_normal, UncorrelatedNormal)                          \
    MRG_REAL_DISTRIBUTION(ENTRY, gamma, Gamma)                                                     \
    MRG_REAL_DISTRIBUTION(ENTRY, gamma_by_shape, GammaShapeDerivative)                             \
    MRG_REAL_DISTRIBUTION(ENTRY, chisquare, ChiSquare)                                             \
    MRG_REAL_DISTRIBUTION(ENTRY, loggamma, LogGamma)                                               \
    MRG_REAL_DISTRIBUTION(ENTRY, loggamma_by_shape, LogGammaShapeDerivative)                       \
    MRG_REAL_DISTRIBUTION(ENTRY, beta, Beta)                                                       \
    MRG_REAL_DISTRIBUTION(ENTRY, beta_by_a, BetaADerivative)                                       \
    MRG_REAL_DISTRIBUTION(ENTRY, beta_by_b, BetaBDerivative)                                       \
    MRG_REAL_DISTRIBUTION(ENTRY, student_t, StudentT)                                              \
    MRG_REAL_DISTRIBUTION(ENTRY, student_t_by_df, StudentTDfDerivative)                            \
    ENTRY(poisson, Poisson)                                                                        \
    ENTRY(binomial, Binomial<>)                                                                    \
    ENTRY(geometric, Geometric)                                                                    \
    ENTRY(negative_binomial, NegativeBinomial)                                                     \
    ENTRY(theano_binomial_f32, Binomial<SINGLE>)                                                   \
    ENTRY(theano_binomial_f64, Binomial<WORD>)                                                     \
    ENTRY(theano_uniform_f64, Uniform<double, WORD>)                                               \
    ENTRY(theano_normal_f64, Normal<double, WORD>)                                                 \
    ENTRY(theano_truncated_normal_f64, TruncatedNormal<double, WORD>)                              \
    ENTRY(theano_widened_normal_f64, WidenedNormal<double, WORD>)                                  \
    ENTRY(theano_bernoulli_f32, Bernoulli<SINGLE>)                                                 \
    ENTRY(theano_bernoulli_f64, Bernoulli<WORD>)

// The distributions over the classes of a row of weights, with the fields of their CategoricalRule.
#define MRG_CATEGORICAL_DISTRIBUTIONS(CATEGORICAL_ENTRY)                                           \
    CATEGORICAL_ENTRY(counts, COUNTS, WEIGHTS, FULL)                                               \
    CATEGORICAL_ENTRY(picks, INDICES, WEIGHTS, FULL)                                               \
    CATEGORICAL_ENTRY(logit_picks, INDICES, LOGITS, FULL)                                          \
    CATEGORICAL_ENTRY(distinct_picks, DISTINCT_INDICES, WEIGHTS, FULL)                             \
    CATEGORICAL_ENTRY(theano_counts_f32, COUNTS, THEANO_PROBABILITIES, SINGLE)                     \
    CATEGORICAL_ENTRY(theano_counts_f64, COUNTS, THEANO_PROBABILITIES, WORD)                       \
    CATEGORICAL_ENTRY(theano_picks_f32, INDICES, WEIGHTS, SINGLE)                                  \
    CATEGORICAL_ENTRY(theano_picks_f64, INDICES, WEIGHTS, WORD)                                    \
    CATEGORICAL_ENTRY(theano_distinct_picks_f32, DISTINCT_INDICES, THEANO_PROBABILITIES, SINGLE)   \
    CATEGORICAL_ENTRY(theano_distinct_picks_f64, DISTINCT_INDICES, THEANO_PROBABILITIES, WORD)
