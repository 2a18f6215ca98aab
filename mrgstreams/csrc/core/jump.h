// Jump-ahead: advancing a state by many steps with one matrix product.
#pragma once

#include "recurrence.h"

namespace mrg {

// Streams are 2^134 steps apart and substreams 2^72, as in SSJ's MRG31k3p class.
constexpr int STREAM_LOG2 = 134, SUBSTREAM_LOG2 = 72;

// The words of an element's private stream are 3^64 steps apart, which is beyond the last
// substream. tools/choose_stride.py selects that stride by the spectral test.
constexpr int STRIDE_LOG3 = 64;

constexpr int MAX_WORDS = 8;  // per attempt at a sample

// The transition matrix of each component, in Montgomery form (scaled by 2^32; see `dot`).
struct Jump {
    uint32_t x[3][3], y[3][3];
};

// Every k-th value of a component also satisfies a recurrence of order 3. These are its
// coefficients, newest first. They let k lanes share one substream by leapfrogging.
struct Leap {
    uint32_t x[3], y[3];
};

struct JumpTables {
    Jump powers[192];             // by 2^k steps
    Jump strides[MAX_WORDS + 1];  // by k words of a private stream
    Leap leaps[64];               // by 2^k steps
    Jump three_leaps[9];          // the matrix of three consecutive leaps
};

// 1 / M mod 2^32, by Newton's iteration.
template <uint32_t M>
constexpr uint32_t INVERSE = [] {
    uint32_t inverse = M;
    for (int i = 0; i < 4; i++) inverse *= 2 - M * inverse;
    return inverse;
}();

// row . (a, b, c) / 2^32 mod M, by Montgomery reduction, which vectorizes where % does not.
template <uint32_t M> MRG_FN uint32_t dot(const uint32_t row[3], uint32_t a, uint32_t b, uint32_t c)
{
    const uint64_t sum = uint64_t(row[0]) * a + uint64_t(row[1]) * b + uint64_t(row[2]) * c;
    const uint32_t quotient = uint32_t(sum) * INVERSE<M>;
    return subtract(reduce(uint32_t(sum >> 32), M), uint32_t(uint64_t(quotient) * M >> 32), M);
}

MRG_FN Step dot(const uint32_t x[3], const uint32_t y[3], State s)
{
    return {dot<M1>(x, s.x[0], s.x[1], s.x[2]), dot<M2>(y, s.y[0], s.y[1], s.y[2])};
}

// get_newest_step(jump_state(jump, s)), at a third of the cost.
MRG_FN Step get_step_after_jump(const Jump &jump, State s) { return dot(jump.x[0], jump.y[0], s); }

MRG_FN State jump_state(const Jump &jump, State s)
{
    const Step a = get_step_after_jump(jump, s);
    const Step b = dot(jump.x[1], jump.y[1], s), c = dot(jump.x[2], jump.y[2], s);
    return {{a.x, b.x, c.x}, {a.y, b.y, c.y}};
}

// Advances `s` by count * 2^k steps, where powers[i] jumps by 2^(k + i).
MRG_FN State skip_ahead(const Jump *powers, State s, uint64_t count)
{
    for (; count; count >>= 1, powers++)
        if (count & 1) s = jump_state(*powers, s);
    return s;
}

// Returns the next value of each component, given the last three at the spacing of `leap` in `s`.
MRG_FN Step leapfrog(const Leap &leap, State s) { return dot(leap.x, leap.y, s); }

}  // namespace mrg
