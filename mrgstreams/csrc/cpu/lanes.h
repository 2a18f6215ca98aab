// Substream states in structure-of-arrays layout. Each loop is scalar code that compilers vectorize
// over the lanes.
#pragma once

#include "../core/tables.h"
#include "backend.h"
#include "transpose.h"
#include "wide_jump.h"

// MRG_IVDEP declares that iterations are independent, which a compiler cannot always prove.
// MRG_VECTORIZE_WIDTH also requests a vectorization factor, for which GCC has no pragma: see
// WidthHint.
#define MRG_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define MRG_IVDEP _Pragma("clang loop vectorize(assume_safety)")
#define MRG_VECTORIZE_WIDTH(lanes)                                                                 \
    MRG_PRAGMA(clang loop vectorize(assume_safety) vectorize_width(lanes) interleave_count(1))
#else
#define MRG_IVDEP _Pragma("GCC ivdep")
#define MRG_VECTORIZE_WIDTH(lanes) MRG_IVDEP
#endif

// For a short loop, which GCC would otherwise unroll completely instead of vectorizing it.
#define MRG_KEEP_LOOP _Pragma("GCC unroll 1")

namespace mrg::MRG_TARGET {

// The number of 32-bit lanes in a SIMD register.
#if defined(__AVX512F__)
constexpr int VECTOR_WIDTH = 16;
#elif defined(__AVX2__)
constexpr int VECTOR_WIDTH = 8;
#else
constexpr int VECTOR_WIDTH = 4;
#endif

// The lanes per iteration of most loops. A loop that is padded to a full group needs no scalar
// epilogue.
constexpr int GROUP_WIDTH = VECTOR_WIDTH < 8 ? 8 : 16;

constexpr int STEPS_PER_JUMP = 4;  // the cost of a jump, in steps

MRG_FN int pad_to_groups(int count) { return (count + GROUP_WIDTH - 1) & -GROUP_WIDTH; }
MRG_FN int pad_to_vectors(int count) { return (count + VECTOR_WIDTH - 1) & -VECTOR_WIDTH; }

// Padding for the last group of any backend. It also maps the rows to different cache sets.
constexpr int PADDED_LANES = LANES + 16;

using Component = uint32_t[3][PADDED_LANES];

template <uint32_t M>
void jump_component(Component &to, int offset, const Component &source, int from, int count,
                    const uint32_t (&matrix)[3][3])
{
    VectorJumpRow<M> first(matrix[0]), second(matrix[1]), third(matrix[2]);
    uint32_t *out[] = {to[0] + offset, to[1] + offset, to[2] + offset};
    const uint32_t *in[] = {source[0] + from, source[1] + from, source[2] + from};
    count = pad_to_vectors(count);
    MRG_IVDEP
    for (int i = 0; i < count; i++) {
        const uint32_t a = in[0][i], b = in[1][i], c = in[2][i];
        out[0][i] = first(a, b, c), out[1][i] = second(a, b, c), out[2][i] = third(a, b, c);
    }
}

// Each component is a ring buffer of three rows, so that a step copies nothing.
struct Lanes {
    alignas(64) Component x, y;
    int newest;

    // `get` and `set` require `newest` to be 0, which holds until the first step.
    MRG_FN State get(int i) const
    {
        return {{x[0][i], x[1][i], x[2][i]}, {y[0][i], y[1][i], y[2][i]}};
    }

    MRG_FN void set(int i, State s)
    {
        x[0][i] = s.x[0], x[1][i] = s.x[1], x[2][i] = s.x[2];
        y[0][i] = s.y[0], y[1][i] = s.y[1], y[2][i] = s.y[2];
    }

    MRG_FN int row(int age) const { return newest + age < 3 ? newest + age : newest + age - 3; }

    MRG_FN State get_current(int i) const
    {
        const int a = row(0), b = row(1), c = row(2);
        return {{x[a][i], x[b][i], x[c][i]}, {y[a][i], y[b][i], y[c][i]}};
    }

    void load(int offset, const State *table, int count)
    {
        uint32_t *const columns[] = {x[0], x[1], x[2], y[0], y[1], y[2]};
        int i = 0;
        for (; i + TRANSPOSED <= count; i += TRANSPOSED) to_columns(table + i, columns, offset + i);
        for (; i < count; i++) set(offset + i, table[i]);
        newest = 0;
    }

    void store(State *table, int count) const
    {
        const int a = row(0), b = row(1), c = row(2);
        const uint32_t *const columns[] = {x[a], x[b], x[c], y[a], y[b], y[c]};
        int i = 0;
        for (; i + TRANSPOSED <= count; i += TRANSPOSED) to_states(columns, i, table + i);
        for (; i < count; i++) table[i] = get_current(i);
    }

    // Sets `count` lanes from `offset` to `matrix` times the lanes of `source` from `from`. The two
    // ranges must be identical or disjoint.
    void jump(int offset, const Lanes &source, int from, int count, const Jump &matrix)
    {
        newest = 0;
        const int vector_count = count & -VECTOR_WIDTH;
        if (vector_count) {
            jump_component<M1>(x, offset, source.x, from, vector_count, matrix.x);
            jump_component<M2>(y, offset, source.y, from, vector_count, matrix.y);
        }
        for (int i = vector_count; i < count; i++)
            set(offset + i, jump_state(matrix, source.get(from + i)));
    }

    void advance_lanes(int offset, int count, int64_t steps)
    {
        if (steps > STEPS_PER_JUMP) return jump(offset, *this, offset, count, compute_jump(steps));
        while (steps--)
            for (int i = offset; i < offset + count; i++) set(i, step_state(get(i)));
    }

    // Fills the lanes up to `count` with copies of the first `filled_count`, each copy one jump of
    // `*power` after the previous one. It may overwrite the rest of the last vector.
    void replicate(int filled_count, int count, const Jump *power)
    {
        for (; filled_count < count; filled_count *= 2) {
            const int added_count = min(filled_count, count - filled_count);
            jump(filled_count, *this, 0,
                 added_count > 3 ? pad_to_vectors(added_count) : added_count, *power++);
        }
    }

    // Positions lane i so that its next word is word first + i. There must be at least `count`
    // substreams.
    void seek(Substreams from, int64_t first, int count)
    {
        const int64_t step_index = first < from.count ? 0 : first / from.count;
        const int64_t column = first - step_index * from.count;
        const int before_wrap = int(min<int64_t>(count, from.count - column));
        load(0, from.states + column, before_wrap);
        if (const int after_wrap = count - before_wrap) {
            load(before_wrap, from.states, after_wrap);
            advance_lanes(before_wrap, after_wrap, 1);
        }
        advance_lanes(0, count, step_index);
    }

    MRG_FN void rotate_ring() { newest = row(2); }

    // Advances `count` lanes by one step, and calls visit(lane, step) for each.
    template <class Visit> MRG_FN void step(int count, Visit visit)
    {
        const uint32_t *first_y = y[row(0)], *second_x = x[row(1)];
        rotate_ring();
        uint32_t *xs = x[newest], *ys = y[newest];
        const int padded = pad_to_vectors(count);
        MRG_IVDEP
        for (int i = 0; i < padded; i++) {
            Step next = {next_x(second_x[i], xs[i]), next_y(first_y[i], ys[i])};
            xs[i] = next.x, ys[i] = next.y, visit(i, next);
        }
    }

    void step(int count)
    {
        step(count, [](int, Step) {});
    }

    // Steps `count` lanes until `total` values are written to `xs` and `ys`. It may write up to one
    // vector beyond them.
    void stack_steps(int count, int total, uint32_t *xs, uint32_t *ys)
    {
        for (int offset = 0; offset < total; offset += count, xs += count, ys += count)
            step(count, [=](int i, Step next) { xs[i] = next.x, ys[i] = next.y; });
    }

    // Replaces each state with the values of its next three words, which are 2^log2_apart steps
    // apart. The ring then rotates through them, and `three_leaps` computes the next three.
    void start_leapfrogging(int count, int log2_apart)
    {
        VectorJumpRows once(tables.powers[log2_apart], 0), twice(tables.powers[log2_apart + 1], 0);
        const int padded = pad_to_groups(count);
        MRG_IVDEP
        for (int i = 0; i < padded; i++) {
            State s = step_state(get(i));
            Step second = once(s), third = twice(s);
            set(i, {{third.x, second.x, s.x[0]}, {third.y, second.y, s.y[0]}});
        }
    }
};

// The state whose newest step gives the word at index `word`.
MRG_FN State get_state_at(Substreams from, int64_t word)
{
    return skip_ahead(tables.powers, from.states[word % from.count], word / from.count + 1);
}

}  // namespace mrg::MRG_TARGET
