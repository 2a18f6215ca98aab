// The dtypes of outputs and parameters.
#pragma once

#include "../math/half.h"
#include "call.h"
#include "status.h"

namespace mrg {

struct TypeTraits {
    const char *name;
    int itemsize, exact_bits;
};

#define MRG_TYPE_TRAITS(enumerator, ...) {__VA_ARGS__},
constexpr TypeTraits TYPES[] = {MRG_TYPES(MRG_TYPE_TRAITS)};

template <class T>
constexpr mrg_type TYPE_OF = std::is_same_v<T, float>      ? MRG_FLOAT32
                             : std::is_same_v<T, double>   ? MRG_FLOAT64
                             : std::is_same_v<T, uint32_t> ? MRG_UINT32
                                                           : MRG_INT64;

MRG_FN bool is_half(int type) { return type == MRG_FLOAT16 || type == MRG_BFLOAT16; }
MRG_FN bool is_real(int type)
{
    return is_half(type) || type == MRG_FLOAT32 || type == MRG_FLOAT64;
}

MRG_FN double get_max_finite(int type)
{
    return type == MRG_FLOAT16    ? Float16::max_finite
           : type == MRG_BFLOAT16 ? BFloat16::max_finite
           : type == MRG_FLOAT32  ? FLT_MAX
                                  : DBL_MAX;
}

// Fails unless dtype `type` represents the integer `value` exactly.
MRG_FN bool check_representable(Status &status, int type, int64_t value)
{
    const bool is_signed =
        type == MRG_INT8 || type == MRG_INT16 || type == MRG_INT32 || type == MRG_INT64;
    const long long maximum = (1ull << TYPES[type].exact_bits) - !is_real(type);
    const long long minimum = is_signed ? -maximum - 1 : 0;
    return (minimum <= value && value <= maximum) ||
           status.fail(
               Error::VALUE,
               "the draw can reach %lld, but dtype=%s represents only %lld to %lld exactly; "
               "choose a wider dtype",
               (long long)value, TYPES[type].name, minimum, maximum);
}

}  // namespace mrg
