// The seed hash: an injective, non-linear map from 128 bits to valid states.
#pragma once

#include "recurrence.h"

namespace mrg {

// The finalizer of SplitMix64, with Stafford's "Mix13" constants.
MRG_FN uint64_t mix64(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

// Writes the three digits of `value` in base m - 1 to `words`, each plus one so that no word is 0.
// The leading digit is at most 4; `padding` spreads it over the rest of its range.
MRG_FN void write_digits(uint64_t value, uint64_t padding, uint64_t m, uint32_t words[3])
{
    const uint64_t base = m - 1;
    words[0] = uint32_t(1 + value % base);
    words[1] = uint32_t(1 + value / base % base);
    words[2] = uint32_t(1 + value / base / base + 5 * (padding % (base / 5)));
}

MRG_FN State hash_seed(uint64_t first, uint64_t second)
{
    constexpr uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15;
    // A Feistel network is a permutation, so different seeds cannot collide.
    for (uint64_t round = 1; round <= 6; round++) {
        const uint64_t mixed = second ^ mix64(first + round * GOLDEN_RATIO);
        second = first;
        first = mixed;
    }
    State state;
    write_digits(first, mix64(second), M1, state.x);
    write_digits(second, mix64(first), M2, state.y);
    return state;
}

}  // namespace mrg
