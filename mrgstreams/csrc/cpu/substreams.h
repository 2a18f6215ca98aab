// Seeding, validation and advancing of tables of substream states.
#pragma once

#include "../distributions/integers.h"
#include "lanes.h"

namespace mrg::MRG_TARGET {

template <uint32_t M>
MRG_FN void jump_to_substreams(Component &to, const uint32_t (&start)[3],
                               const uint32_t (&matrices)[3][3][SubstreamJumps::WIDTH])
{
    VectorJumpRow<M> multiply(start);
    for (int age = 0; age < 3; age++) {
        const auto &row = matrices[age];
        MRG_KEEP_LOOP
        for (int i = 0; i < SubstreamJumps::WIDTH; i++)
            to[age][i] = multiply(row[0][i], row[1][i], row[2][i]);
    }
}

inline void seed(State start, State *table, int64_t count)
{
    if (count == 1) return void(*table = start);
    const Jump *substream = &tables.powers[SUBSTREAM_LOG2];
    Lanes lanes;
    lanes.newest = 0;
    jump_to_substreams<M1>(lanes.x, start.x, substream_jumps.x),
        jump_to_substreams<M2>(lanes.y, start.y, substream_jumps.y);
    lanes.replicate(SubstreamJumps::WIDTH, pad_to_groups(int(min<int64_t>(count, LANES))),
                    substream + SubstreamJumps::LOG2_WIDTH);
    for (int64_t done = 0; done < count; done += LANES) {
        const int width = int(min<int64_t>(count - done, LANES));
        if (done) lanes.jump(0, lanes, 0, width, substream[__builtin_ctz(LANES)]);
        lanes.store(table + done, width);
    }
}

MRG_FN bool is_valid(const uint32_t (&words)[3], uint32_t modulus)
{
    const uint32_t maximum = max(max(words[0], words[1]), words[2]);
    return 0 < maximum && maximum < modulus;
}

// Returns the index of the first invalid state, or -1.
inline int64_t find_invalid(const State *table, int64_t count)
{
    for (int64_t start = 0; start < count; start += LANES) {
        // Fast path: in nearly every block, all words are between 0 and the smaller modulus.
        const int width = int(min<int64_t>(count - start, LANES));
        const uint32_t *words = reinterpret_cast<const uint32_t *>(table + start);
        uint32_t maximum = 0;
        for (int i = 0; i < 6 * width; i++) maximum = max(maximum, words[i] - 1);
        for (int64_t i = start; maximum >= M2 - 1 && i < start + width; i++)
            if (!is_valid(table[i].x, M1) || !is_valid(table[i].y, M2)) return i;
    }
    return -1;
}

// Advances the `count` states of `table` in place past its first `words` words.
inline void advance(State *table, int64_t count, int64_t words)
{
    const int64_t used_count = min(count, words), steps = words / count,
                  longer_count = words % count;
    const bool uses_jump = steps > STEPS_PER_JUMP;
    const Jump jumps[] = {compute_jump(uses_jump ? steps : 0),
                          compute_jump(uses_jump ? steps + 1 : 0)};
    Lanes lanes;
    for (int64_t done = 0, width; done < used_count; done += width) {
        const bool is_longer = done < longer_count;
        width = min<int64_t>((is_longer ? longer_count : used_count) - done, LANES);
        lanes.load(0, table + done, int(width));
        if (uses_jump) lanes.jump(0, lanes, 0, int(width), jumps[is_longer]);
        else
            for (int64_t k = 0; k < steps + is_longer; k++) lanes.step(int(width));
        lanes.store(table + done, int(width));
    }
}

inline void refill(Reader &reader)
{
    auto &x = reader.x, &y = reader.y;
    for (int i = 0; i < LANES; i++) {
        const State old = {{x[0][i], x[1][i], x[2][i]}, {y[0][i], y[1][i], y[2][i]}};
        const State s = step_state(step_state(step_state(old)));
        x[0][i] = s.x[0], x[1][i] = s.x[1], x[2][i] = s.x[2];
        y[0][i] = s.y[0], y[1][i] = s.y[1], y[2][i] = s.y[2];
        reader.values[i] = bits64({s.x[2], s.y[2]}, {s.x[1], s.y[1]}, {s.x[0], s.y[0]});
    }
    for (int i = 0; i < LANES; i++)
        reader.reals[i] = double(int64_t(reader.values[i] >> 11)) * 0x1p-53;
}

}  // namespace mrg::MRG_TARGET
