// Conversion of sampled values to the output dtype.
#pragma once

#include "lanes.h"

namespace mrg::MRG_TARGET {

template <class To, class From, class Convert>
MRG_FN void convert(void *out, const From *values, int64_t count, Convert function)
{
    MRG_IVDEP
    for (int64_t i = 0; i < count; i++) static_cast<To *>(out)[i] = To(function(values[i]));
}

inline void store_halves(int type, void *out, const float *values, int count)
{
    if (type == MRG_FLOAT16)
        convert<uint16_t>(out, values, count, [](float v) { return to_half<Float16>(v); });
    else convert<uint16_t>(out, values, count, [](float v) { return to_half<BFloat16>(v); });
}

// Stores the low `itemsize` bytes of each value.
template <class From, class Convert>
MRG_FN void store_bits(int itemsize, void *out, const From *values, int64_t count, Convert bits)
{
    if (itemsize == 1) convert<uint8_t>(out, values, count, bits);
    else if (itemsize == 2) convert<uint16_t>(out, values, count, bits);
    else if (itemsize == 4) convert<uint32_t>(out, values, count, bits);
    else convert<uint64_t>(out, values, count, bits);
}

// Dtype `type` must represent each value exactly.
inline void store_integers(int type, void *out, const int64_t *values, int64_t count)
{
    const auto to_single = [](int64_t v) { return float(int32_t(v)); };
    switch (type) {
    case MRG_FLOAT64: return convert<double>(out, values, count, [](int64_t v) { return v; });
    case MRG_FLOAT32: return convert<float>(out, values, count, to_single);
    case MRG_FLOAT16:
        return convert<uint16_t>(out, values, count,
                                 [=](int64_t v) { return to_half<Float16>(to_single(v)); });
    case MRG_BFLOAT16:
        return convert<uint16_t>(out, values, count,
                                 [=](int64_t v) { return to_half<BFloat16>(to_single(v)); });
    default:
        return store_bits(TYPES[type].itemsize, out, values, count, [](int64_t v) { return v; });
    }
}

inline bool check_all_representable(Status &status, int type, const int64_t *values, int count)
{
    int64_t maximum = 0;
    for (int i = 0; i < count; i++) maximum = max(maximum, values[i]);
    return check_representable(status, type, maximum);
}

// The bit pattern that `store_words` converts to 1 in dtype `type`.
MRG_FN uint32_t get_mask_one(int type)
{
    return type == MRG_FLOAT32    ? to_bits(1.0f)
           : type == MRG_FLOAT16  ? to_half<Float16>(1)
           : type == MRG_BFLOAT16 ? to_half<BFloat16>(1)
                                  : 1;
}

// Stores raw bits or a mask.
inline void store_words(int type, void *out, const uint32_t *values, int count)
{
    if (type == MRG_FLOAT64)
        convert<double>(out, values, count, [](uint32_t v) { return int32_t(v); });
    else store_bits(TYPES[type].itemsize, out, values, count, [](uint32_t v) { return v; });
}

}  // namespace mrg::MRG_TARGET
