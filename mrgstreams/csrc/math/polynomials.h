// Chebyshev fits, written by tools/polynomials.py. Do not edit.
#pragma once

#include "real.h"

namespace mrg {

// -2 log m = s P(s^2), where s = (m - 1) / (m + 1); error 3e-09
MRG_FN float log_series(float t)
{
    return polynomial(t, -0.59854746f, -0.7994948f, -1.3333364f, -4.0f);
}

// -2 log m = s P(s^2), where s = (m - 1) / (m + 1); error 5e-18
MRG_FN double log_series(double t)
{
    return polynomial(t, -0.29626123843228064, -0.30624414648778375, -0.36367287345296634,
                      -0.44444393672014637, -0.5714285752541893, -0.7999999999858641,
                      -1.3333333333333532, -4.0);
}

// sin(pi r) = r P(r^2); error 1e-08
MRG_FN float sine_series(float t)
{
    return polynomial(t, 0.07765591f, -0.5982904f, 2.5500774f, -5.1677103f, 3.1415927f);
}

// sin(pi r) = r P(r^2); error 7e-19
MRG_FN double sine_series(double t)
{
    return polynomial(t, 7.697826768224191e-07, -2.1903497074626018e-05, 0.0004662998161898394,
                      -0.007370430505916944, 0.0821458865731029, -0.5992645293189447,
                      2.5501640398773007, -5.167712780049969, 3.141592653589793);
}

// cos(pi r) = P(r^2); error 5e-08
MRG_FN float cosine_series(float t)
{
    return polynomial(t, 0.21968243f, -1.3318729f, 4.0584106f, -4.934793f, 0.99999994f);
}

// cos(pi r) = P(r^2); error 4e-18
MRG_FN double cosine_series(double t)
{
    return polynomial(t, 4.149564353942586e-06, -0.00010456655338748738, 0.0019295562724817132,
                      -0.025806888737002202, 0.23533063012953284, -1.335262768843447,
                      4.058712126416497, -4.934802200544676, 1.0);
}

// sqrt(2) erfinv(x) = x P(-2 log(1 - x^2)); error 4e-08
MRG_FN float quantile_series(float t)
{
    return polynomial(t, -1.0257713e-07f, 2.879261e-06f, -1.3717011e-05f, -0.0004090349f,
                      0.004080424f, 0.16405928f, 1.2533141f);
}

// sqrt(2) erfinv(x) = x P(-2 log(1 - x^2)); error 1e-17
MRG_FN double quantile_series(double t)
{
    return polynomial(t, 7.627300266861313e-18, -3.4149222020859523e-16, 5.69400108952987e-15,
                      -2.8177236422766912e-14, -2.608485416632651e-13, 7.093111337461785e-13,
                      6.377048583034856e-11, -2.0749957588675062e-10, -1.1185292859662034e-08,
                      4.4633991685321614e-08, 2.0599553526914017e-06, -1.1317535760331719e-05,
                      -0.000412791551236958, 0.004083309036730963, 0.16405843693460972,
                      1.2533141373155003);
}

// exp(r) - 1 = r P(r); error 1e-08
MRG_FN float expm1_series(float t)
{
    return polynomial(t, 0.0013934532f, 0.008369861f, 0.041666456f, 0.16666499f, 0.5f, 1.0f);
}

// exp(r) - 1 = r P(r); error 3e-19
MRG_FN double expm1_series(double t)
{
    return polynomial(t, 2.0918952345998524e-09, 2.511118996532136e-08, 2.7557261055508104e-07,
                      2.755723777338061e-06, 2.4801587338540415e-05, 0.0001984126989301463,
                      0.001388888888887828, 0.008333333333318475, 0.04166666666666668,
                      0.16666666666666682, 0.5, 1.0);
}

}  // namespace mrg
