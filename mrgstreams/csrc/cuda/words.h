// Per-thread state iterators, and the kernels that keep a state on the device.
//
// Word j of a draw is step j / n of substream j % n, for n substreams. Thread t takes a run of
// consecutive steps of substream t % n, so adjacent threads store adjacent elements. It seeks to
// its first step by one table lookup for each base-256 digit of the substream and of the step:
// at most four jumps for 2^32 words of 256 substreams. From there it runs the recurrence itself.
#pragma once

#include "../core/hash.h"
#include "device.h"

namespace mrg::cuda {

MRG_FN State jump_by_digits(const JumpDigits *level, State state, uint64_t distance)
{
#pragma unroll 1
    for (; distance; distance >>= JumpDigits::BITS, level++) {
        const int digit = distance % JumpDigits::RADIX;
        if (!digit) continue;
        Jump jump;
        MRG_UNROLL
        for (int i = 0; i < 9; i++) {
            jump.x[i / 3][i % 3] = level->x[i / 3][i % 3][digit];
            jump.y[i / 3][i % 3] = level->y[i / 3][i % 3][digit];
        }
        state = jump_state(jump, state);
    }
    return state;
}

// An invalid state is reported and replaced, since its words could index outside a table.
MRG_FN State load_state(const KernelParams &params, const State *states, int64_t row)
{
    const State state = states[row];
    const uint32_t x = max(max(state.x[0], state.x[1]), state.x[2]);
    const uint32_t y = max(max(state.y[0], state.y[1]), state.y[2]);
    if (x && x < M1 && y && y < M2) return state;
    report_error(params, REPORT_STATE, row);
    return {{1, 1, 1}, {1, 1, 1}};
}

// Returns the state whose next step gives word `index` of the draw.
MRG_FN State seek_before_word(const KernelParams &params, int64_t index)
{
    const WordSource &words = params.words;
    const auto [step, substream] = divide(index, words.substream_count);
    State state = words.start;
    if (words.substreams) state = load_state(params, words.substreams, substream);
    else {
        if (words.device_start) state = load_state(params, words.device_start, 0);
        state = jump_by_digits(words.tables->substreams, state, substream);
    }
    return jump_by_digits(words.tables->steps, state, step);
}

// Returns the state whose newest step is word `index` of the draw.
MRG_COLD State seek_word(const KernelParams &params, int64_t index)
{
    return step_state(seek_before_word(params, index));
}

// This thread's units: first, first + stride, and so on.
struct ThreadRange {
    int64_t first;
    uint32_t stride, count;

    MRG_FN explicit ThreadRange(const WordSource &words) : stride(words.substream_count.value)
    {
        const auto [run, substream] = divide(get_thread_index(), words.substream_count);
        first = run * words.steps_per_thread * stride + substream;
        const int64_t remaining = max<int64_t>(words.unit_count - first + stride - 1, 0);
        count =
            min<int64_t>(divide(remaining, words.substream_count).quotient, words.steps_per_thread);
    }
};

// Yields a word of each of the first PLANE_COUNT planes for each unit of a range.
template <int PLANE_COUNT> struct WordIterator {
    State states[PLANE_COUNT];

    MRG_FN WordIterator(const KernelParams &params, const ThreadRange &range)
    {
        MRG_UNROLL
        for (int plane = 0; plane < PLANE_COUNT; plane++)
            states[plane] = seek_before_word(params, plane * params.words.unit_count + range.first);
    }

    MRG_FN RandomBits<PLANE_COUNT> next()
    {
        RandomBits<PLANE_COUNT> random_bits;
        MRG_UNROLL
        for (int plane = 0; plane < PLANE_COUNT; plane++)
            random_bits.steps[plane] = get_newest_step(states[plane] = step_state(states[plane]));
        return random_bits;
    }
};

// Hashes the seed at `device_start` to the state at `output`.
MRG_KERNEL(hash_device_seed, 1)
{
    const uint32_t *seed = reinterpret_cast<const uint32_t *>(params.words.device_start);
    *static_cast<State *>(params.output) =
        hash_seed(seed[0] | uint64_t(seed[1]) << 32, seed[2] | uint64_t(seed[3]) << 32);
}

// Advances the state table at `output` past `output_count` words.
MRG_KERNEL(advance_substreams, BLOCK_THREADS)
{
    const auto [step_count, longer_count] =
        divide(params.output_count, params.words.substream_count);
    State *table = static_cast<State *>(params.output);
    const int64_t row = get_thread_index();
    if (row >= params.words.substream_count.value) return;
    table[row] = jump_by_digits(params.words.tables->steps, load_state(params, table, row),
                                step_count + (row < longer_count));
}

}  // namespace mrg::cuda
