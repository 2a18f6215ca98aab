// Derivatives of the gamma, beta and Student's t quantiles with respect to their shapes: -(dF /
// dshape) / density, for the CDF F. The density cancels analytically, so nothing underflows and no
// gamma function is needed. Every loop has a bound that is independent of the shape.
#pragma once

#include "elementary.h"

namespace mrg {

constexpr int MAX_TERMS = 200;
constexpr double TOLERANCE = 0x1p-50;

// psi(x + step) - psi(x), for x > 0 and step >= 0, with a small relative error.
MRG_COLD double digamma_difference(double x, double step)
{
    double sum = 0;
    for (; x < 10; x += 1) sum += step / (x + step) / x;
    // The divided difference of Stirling's series, whose coefficients are B_2k / 2k.
    const double stirling[] = {-691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252,
                               -1.0 / 120,     1.0 / 12,  0};
    const double start_inverse = 1 / x, end_inverse = 1 / (x + step),
                 gap = step * end_inverse * start_inverse;
    double series = 1.0 / 12, difference = 0;
    for (const double coefficient : stirling) {
        difference = fma(difference, end_inverse * end_inverse, series);
        series = fma(series, start_inverse * start_inverse, coefficient);
    }
    return sum + log1p(step * start_inverse) +
           gap * fma(difference, start_inverse + end_inverse, 0.5);
}

// A number and its derivative.
struct Dual {
    double value, derivative;

    MRG_FN Dual(double value, double derivative = 0) : value(value), derivative(derivative) {}
};

MRG_FN Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.derivative + b.derivative}; }
MRG_FN Dual operator+(Dual a, double b) { return {a.value + b, a.derivative}; }
MRG_FN Dual operator*(Dual a, double b) { return {a.value * b, a.derivative * b}; }

MRG_FN Dual operator*(Dual a, Dual b)
{
    return {a.value * b.value, fma(a.value, b.derivative, a.derivative * b.value)};
}

MRG_FN Dual inverse(Dual a)
{
    const double value = 1 / a.value;
    return {value, -a.derivative * value * value};
}

struct FractionTerm {
    Dual numerator, denominator;
};

// start + n1 / (d1 + n2 / (d2 + ...)) by Steed's method. get_term(k) returns nk and dk for k >= 2.
template <class GetTerm>
MRG_FN Dual continued_fraction(Dual start, FractionTerm first, GetTerm get_term)
{
    Dual ratio = inverse(first.denominator), term = first.numerator * ratio, sum = start + term;
    for (int k = 2; k < MAX_TERMS; k++) {
        const FractionTerm partial = get_term(k);
        const Dual scaled_numerator = partial.numerator * ratio;
        ratio = inverse(partial.denominator + scaled_numerator);
        term = term * (scaled_numerator * ratio) * -1.0;
        sum = sum + term;
        if (abs(term.value) <= TOLERANCE * abs(sum.value) &&
            abs(term.derivative) <= TOLERANCE * abs(sum.derivative))
            break;
    }
    return sum;
}

// Series and continued fractions converge slowly near the mean of a large shape.
MRG_FN bool is_central(double shape, double deviation)
{
    return shape >= 100 && abs(deviation) < 0.35;
}

// Near the mean m, the derivative S of the log-odds is a power series in the relative deviation r:
//     (1 + r) (1 - m - m r) S' - a r S = constant - log(1 + q r),
// where the logarithm is the non-constant part of the score. The required solution is the slowly
// growing one, which backward recurrence on the coefficients finds (Miller's method). For the gamma
// distribution, m is 0.
MRG_COLD double central_derivative(double a, double m, double q, double r)
{
    constexpr int TERMS = 32;
    double previous = 0, coefficient = 0, sum = 0;
    double powers[TERMS];  // log(1 + q r) is the sum of powers[k - 1] r^k / k
    powers[0] = q;
    for (int k = 1; k < TERMS; k++) powers[k] = -q * powers[k - 1];
    MRG_UNROLL
    for (int k = TERMS; k > 0; k--) {
        const double right_side = fma((1 - m) * (k + 1), previous, powers[k - 1] * (1.0 / k));
        previous = coefficient;
        coefficient = fma((1 - 2 * m) * k, coefficient, right_side) * (1 / fma(m, k - 1.0, a));
        sum = fma(sum, r, coefficient);
    }
    return sum;
}

// d log x / da, where x is a quantile of Gamma(a). It differentiates the series for the lower tail
// or Legendre's fraction for the upper, as Moore (1982) does.
MRG_COLD double log_gamma_derivative(double a, double log_x)
{
    constexpr double EULER = 0.5772156649015329;
    const double x = exp(min(log_x, 709.78));
    if (is_central(a, x / a - 1)) return central_derivative(a, 0, 1, x / a - 1);

    const double score = log_x - (digamma_difference(1, a) - EULER);  // log x - psi(a + 1)
    if (x < a + 5) {
        double term = 1, weight = -score, sum = weight;
        for (int k = 1; k < MAX_TERMS && term > TOLERANCE; k++) {
            const double reciprocal = 1 / (a + k);
            term *= x * reciprocal;
            weight += reciprocal;
            sum = fma(term, weight, sum);
        }
        return sum / a;
    }
    const auto get_term = [=](double k) {
        return FractionTerm{{k * (a - k), k}, {x - a + (2 * k + 1), -1}};
    };
    const Dual fraction = continued_fraction({x - a + 1, -1}, get_term(1), get_term);
    return (score + 1 / a - fraction.derivative / fraction.value) / fraction.value;
}

// x = sigmoid(log_odds), y = 1 - x and their logarithms, each with a small relative error.
struct Sigmoid {
    double x, y, log_x, log_y;

    MRG_FN explicit Sigmoid(double log_odds)
    {
        const double odds = exp(-abs(log_odds)), larger = 1 / (1 + odds), log_sum = log1p(odds);
        x = log_odds < 0 ? odds * larger : larger;
        y = log_odds < 0 ? larger : odds * larger;
        log_x = min(log_odds, 0.0) - log_sum;
        log_y = min(-log_odds, 0.0) - log_sum;
    }
};

// The derivative of the log-odds from the lower tail, by the continued fraction of DiDonato and
// Morris (1992), which stays accurate when one shape is far larger than the other. It is divided
// through by a.
MRG_COLD double lower_beta_derivative(double a_value, double b_value, double log_odds, bool by_a)
{
    const Sigmoid s(log_odds);
    const Dual a(a_value, by_a), b(b_value, !by_a), lead = a * s.y + b * -s.x + 1.0;
    const auto make_term = [=](double k, Dual factor) {
        const Dual scale = inverse(a + (2 * k - 1)), part = (b + -k) * (k * s.x) * scale;
        const Dual remainder = (a + k) * inverse(a + (2 * k + 1)) * (lead + k * (1 + s.y));
        return FractionTerm{factor * scale * ((a + b + (k - 1)) * s.x) * part,
                            part + remainder + k};
    };
    const auto get_term = [=](double k) { return make_term(k, a + (k - 1)); };
    const Dual fraction = continued_fraction(lead * inverse(a + 1.0), make_term(1, 1), get_term);
    const double score =
        by_a ? s.log_x + digamma_difference(a_value + 1, b_value) - 1 / (a_value + b_value)
             : s.log_y + digamma_difference(b_value, a_value);
    return (fraction.derivative / fraction.value - score) / (a_value * fraction.value);
}

// d log(x / (1 - x)) / da, or / db, where x is a quantile of Beta(a, b).
MRG_COLD double log_odds_derivative(double a, double b, double log_odds, bool by_a)
{
    // Swapping the shapes negates the log-odds. Below, a <= b.
    const double sign = a <= b ? 1 : -1, smaller = min(a, b), larger = max(a, b);
    a = smaller, b = larger, log_odds *= sign, by_a = by_a == (sign > 0);

    const Sigmoid s(log_odds);
    const double mean = a / b / (1 + a / b), deviation = s.x / mean - 1;
    if (is_central(a, deviation))
        return sign * central_derivative(a, mean, by_a ? 1 : -a / b, deviation);
    return s.x * (b + 3) < s.y * (a + 3) ? sign * lower_beta_derivative(a, b, log_odds, by_a)
                                         : -sign * lower_beta_derivative(b, a, -log_odds, !by_a);
}

// d log|t| / d df, where t is a quantile of Student's t. t^2 / df is the odds of Beta(1/2, df / 2).
MRG_COLD double log_student_t_derivative(double df, double log_t)
{
    const double log_odds = 2 * log_t - log_with_subnormals(df);
    return (1 / df + log_odds_derivative(0.5, df / 2, log_odds, false) / 2) / 2;
}

// dt / d df, where t is a quantile of Student's t.
MRG_COLD double student_t_derivative(double df, double t)
{
    // The two terms of the general formula would cancel. This inverts Fisher's (1925) expansion.
    if (df > 2e5) {
        const double square = t * t;
        return t * (square * (square - 1) / (12 * df) - (square + 1) / 4) / df / df;
    }
    return t * log_student_t_derivative(df, log_with_subnormals(abs(t)));
}

}  // namespace mrg
