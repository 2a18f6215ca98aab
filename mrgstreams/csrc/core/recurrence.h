// MRG31k3p (L'Ecuyer and Touzin, 2000). Its period is about 2^185, and each step gives one word in
// [1, 2^31 - 1].
#pragma once

#include "portable.h"

namespace mrg {

constexpr uint32_t M1 = 2147483647;  // 2^31 - 1
constexpr uint32_t M2 = 2147462579;  // 2^31 - 21069

// The last three values of each component, newest first.
struct State {
    uint32_t x[3], y[3];
};

// The output of one step: the new value of each component.
struct Step {
    uint32_t x, y;

    // (x - y) mod m1, with m1 in place of 0.
    MRG_FN uint32_t word() const
    {
        const uint32_t negated = y - x;
        return M1 - min(negated, negated + M1);
    }
};

// a mod m, for a < 2m.
MRG_FN uint32_t reduce(uint32_t a, uint32_t m) { return min(a - m, a); }

// (a - b) mod m, for a, b < m.
MRG_FN uint32_t subtract(uint32_t a, uint32_t b, uint32_t m) { return min(a - b + m, a - b); }

// 2^k a mod m1.
MRG_FN uint32_t rotate(uint32_t a, int k) { return (a << k & M1) | a >> (31 - k); }

// x[n] = 2^22 x[n-2] + 129 x[n-3] mod m1.
MRG_FN uint32_t next_x(uint32_t second, uint32_t third)
{
    return reduce(reduce(rotate(second, 22) + rotate(third, 7), M1) + third, M1);
}

// y[n] = 2^15 (y[n-1] + y[n-3]) + y[n-3] mod m2.
MRG_FN uint32_t next_y(uint32_t first, uint32_t third)
{
    const uint32_t sum = first + third;
    // sum >> 16 is the quotient by m2 or one less, so the wrapped difference is below 2 m2.
    const uint32_t shifted = (sum << 15) - (sum >> 16) * M2;
    return reduce(reduce(shifted, M2) + third, M2);
}

MRG_FN State step_state(State s)
{
    return {{next_x(s.x[1], s.x[2]), s.x[0], s.x[1]}, {next_y(s.y[0], s.y[2]), s.y[0], s.y[1]}};
}

MRG_FN Step get_newest_step(State s) { return {s.x[0], s.y[0]}; }

}  // namespace mrg
