// Rounding to 16-bit floats. A value's rank is its signed ordinal in the format, with 0 for zero.
#pragma once

#include "real.h"

namespace mrg {

struct Float16 {
    static constexpr float max_finite = 65504;

    static MRG_FN uint32_t rank(float magnitude)
    {
        // Adding 2^13 times the leading power of two makes the hardware do the rounding.
        const uint32_t power = to_bits(max(magnitude, 0x1p-14f)) & 0x7f800000,
                       offset = power + (13 << 23);
        return to_bits(magnitude + from_bits<float>(offset)) - offset +
               ((power - (113 << 23)) >> 13);
    }

    static MRG_FN float to_magnitude(int32_t rank)
    {
        return rank < 1024 ? float(rank) * 0x1p-24f : from_bits<float>((rank << 13) + (112 << 23));
    }
};

struct BFloat16 {
    static constexpr float max_finite = 0x1.fep127f;

    static MRG_FN uint32_t rank(float magnitude)
    {
        const uint32_t bits = to_bits(magnitude);
        return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }

    static MRG_FN float to_magnitude(int32_t rank)
    {
        return from_bits<float>(uint32_t(rank) << 16);
    }
};

// Rounds to nearest even, and saturates at the largest finite value.
template <class Half> MRG_FN int32_t to_rank(float value)
{
    const int32_t rank = Half::rank(min(abs(value), +Half::max_finite));
    return value < 0 ? -rank : rank;
}

template <class Half> MRG_FN float from_rank(int32_t rank)
{
    const float magnitude = Half::to_magnitude(rank < 0 ? -rank : rank);
    return rank < 0 ? -magnitude : magnitude;
}

MRG_FN uint16_t encode_half(float value, int32_t rank)
{
    return uint16_t(value != value ? 0x7fff : rank < 0 ? 0x8000 - rank : rank);
}

template <class Half> MRG_FN uint16_t to_half(float value)
{
    return encode_half(value, to_rank<Half>(value));
}

struct RankRange {
    int32_t minimum, maximum;
};

// The ranks of the values strictly between `low` and `high`, or that of `low` if there is none.
template <class Half> MRG_FN RankRange get_ranks_between(float low, float high)
{
    const float bottom = min(low, high), top = max(low, high);
    int32_t first = to_rank<Half>(bottom), last = to_rank<Half>(top);
    first += from_rank<Half>(first) <= bottom;
    last -= from_rank<Half>(last) >= top;
    const int32_t fallback = to_rank<Half>(low);
    return {first > last ? fallback : first, first > last ? fallback : last};
}

template <class Half> MRG_FN uint16_t to_half_within(float value, RankRange ranks)
{
    return encode_half(value, clamp(to_rank<Half>(value), ranks.minimum, ranks.maximum));
}

template <class Half> MRG_FN uint16_t to_half_between(float value, float low, float high)
{
    return to_half_within<Half>(value, get_ranks_between<Half>(low, high));
}

}  // namespace mrg
