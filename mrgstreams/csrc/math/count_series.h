// The terms of a count's quantile, written by tools/count_quantiles.py. Do not edit.
#pragma once

#include "real.h"

namespace mrg {

MRG_FN double count_series_1(double c, double w)
{
    const double ww = w * w;
    return c * polynomial(ww,
                          1.0 / 6,
                          -1.0 / 6);
}

MRG_FN double count_series_2(double c, double w)
{
    const double cc = c * c, ww = w * w;
    return w * polynomial(ww,
                          polynomial(cc, 1.0 / 144, -1.0 / 48),
                          polynomial(cc, -7.0 / 144, 1.0 / 48));
}

MRG_FN double count_series_3(double c, double w)
{
    const double cc = c * c, ww = w * w;
    return c * polynomial(ww,
                          polynomial(cc, -1.0 / 2160, 1.0 / 240),
                          polynomial(cc, -7.0 / 6480, 7.0 / 720),
                          polynomial(cc, 1.0 / 405, -1.0 / 45));
}

MRG_FN double count_series_4(double c, double w)
{
    const double cc = c * c, ww = w * w;
    return w * polynomial(ww,
                          polynomial(cc, 1.0 / 69120, -1.0 / 1280, -13.0 / 23040),
                          polynomial(cc, 1.0 / 2430, -59.0 / 17280, -1.0 / 1920),
                          polynomial(cc, -433.0 / 622080, 349.0 / 34560, 181.0 / 23040));
}

}  // namespace mrg
