// Permutations and samples without replacement from a range, by the Fisher-Yates shuffle.
//
// The integer distribution first writes the swap target of each index. This file applies the swaps.
#pragma once

#include "../distributions/integers.h"
#include "../plan/categorical.h"
#include "elements.h"

namespace mrg::MRG_TARGET {

constexpr int LOOKAHEAD = 32;

// Calls visit(i) for each i < length, until the draw fails or is interrupted.
template <class Visit> MRG_FN void for_each_index(const DrawPlan &plan, int64_t length, Visit visit)
{
    constexpr int64_t POLL_INTERVAL = 1 << 18;
    for (int64_t start = 0;
         start < length && (start ? plan.status.should_continue() : plan.status.ok());
         start += POLL_INTERVAL)
        for (int64_t i = start, end = min(length, start + POLL_INTERVAL); i < end; i++) visit(i);
}

// The "inside-out" variant, which needs no second array. `offset` is added to each item.
inline void permute(const DrawPlan &plan, int64_t *row, int64_t length, int64_t offset)
{
    for_each_index(plan, length, [=](int64_t i) {
        if (i + LOOKAHEAD < length) __builtin_prefetch(&row[row[i + LOOKAHEAD]], 1);
        const int64_t other = row[i];
        row[i] = row[other];
        row[other] = i + offset;
    });
}

// For a large fraction of the range. The item at index i is i + shifts[i].
inline void sample_densely(const DrawPlan &plan, int64_t *row, CategoricalShape dims)
{
    const ScratchBuffer memory(plan.status, dims.class_count * sizeof(uint32_t));
    uint32_t *shifts = memory.as<uint32_t>();
    if (!shifts) return;
    for_each_index(plan, dims.class_count, [=](int64_t i) { shifts[i] = 0; });
    for_each_index(plan, dims.choice_count, [=](int64_t i) {
        if (i + LOOKAHEAD < dims.choice_count) __builtin_prefetch(&shifts[row[i + LOOKAHEAD]], 1);
        const uint32_t other = uint32_t(row[i]);
        row[i] = other + shifts[other];
        shifts[other] = uint32_t(i) + shifts[i] - other;
    });
}

// For a small fraction of the range, in time proportional to `choice_count`. Most indices are a
// swap target once and are never read again. A bit filter finds the others, and a hash table holds
// their items.
inline void sample_sparsely(const DrawPlan &plan, int64_t *row, CategoricalShape dims)
{
    struct FilterWord {
        uint32_t once, twice;  // one bit per hash bucket of indices
    };
    struct Entry {
        int64_t index, item;
    };
    const int64_t word_count = next_power_of_two(dims.choice_count / 2);
    const ScratchBuffer filter(plan.status, word_count * sizeof(FilterWord));
    FilterWord *filter_words = filter.as<FilterWord>();
    if (!filter_words) return;
    const auto get_filter_word = [=](int64_t index) {
        return &filter_words[index >> 5 & (word_count - 1)];
    };
    int64_t max_entry_count = 0;
    for_each_index(plan, word_count, [=](int64_t i) { filter_words[i] = {}; });
    for_each_index(plan, dims.choice_count, [&](int64_t i) {
        if (i + LOOKAHEAD < dims.choice_count)
            __builtin_prefetch(get_filter_word(row[i + LOOKAHEAD]), 1);
        FilterWord *word = get_filter_word(row[i]);
        const uint32_t bit = 1u << (row[i] & 31);
        const uint32_t repeat_bit = row[i] < dims.choice_count ? bit : word->once & bit;
        word->once |= bit, word->twice |= repeat_bit, max_entry_count += repeat_bit ? 2 : 0;
    });

    const int64_t capacity = next_power_of_two(2 * min(max_entry_count, dims.choice_count));
    const ScratchBuffer memory(plan.status, capacity * sizeof(Entry));
    Entry *table = memory.as<Entry>();
    if (!table) return;
    const auto is_tracked = [=](int64_t index) {
        return get_filter_word(index)->twice >> (index & 31) & 1;
    };
    const auto find = [=](int64_t index) {
        int64_t slot = index & (capacity - 1);
        while (table[slot].index >= 0 && table[slot].index != index)
            slot = (slot + 1) & (capacity - 1);
        return &table[slot];
    };
    for_each_index(plan, capacity, [=](int64_t i) { table[i] = {-1, -1}; });
    for_each_index(plan, dims.choice_count, [=](int64_t i) {
        if (i + LOOKAHEAD < dims.choice_count)
            __builtin_prefetch(get_filter_word(row[i + LOOKAHEAD]));
        if (!is_tracked(row[i])) return;
        const Entry *current = is_tracked(i) ? find(i) : nullptr;
        Entry *other = find(row[i]);
        const Entry replacement = {row[i], current && current->index >= 0 ? current->item : i};
        if (other->index >= 0) row[i] = other->item;
        *other = replacement;
    });
}

inline void sample_range(const DrawPlan &plan, int64_t *row, CategoricalShape dims)
{
    if (dims.class_count <= min<int64_t>(16 * dims.choice_count, UINT32_MAX))
        sample_densely(plan, row, dims);
    else sample_sparsely(plan, row, dims);
}

enum class Shuffle {
    PERMUTATION,
    FLAT_PERMUTATION,  // the items index the flattened rows
    SAMPLE,
};

template <Shuffle KIND> void fill_shuffle(const DrawPlan &plan)
{
    const CategoricalShape dims = get_shuffle_shape(plan);
    const int64_t count = dims.row_count * dims.choice_count;
    const bool in_place = plan.type() == MRG_INT64;
    const ScratchBuffer buffer(plan.status, in_place ? 0 : count * sizeof(int64_t));
    int64_t *values =
        in_place ? reinterpret_cast<int64_t *>(plan.call.out.data) : buffer.as<int64_t>();
    if (!values) return;

    // A permutation swaps index i with one in [0, i], and a sample with one in [i, class_count).
    constexpr bool IS_SAMPLE = KIND == Shuffle::SAMPLE;
    int64_t limit = IS_SAMPLE ? dims.class_count - 1 : 0;
    Operand bounds[2];
    bounds[IS_SAMPLE].align({reinterpret_cast<char *>(&limit), sizeof limit, 0, nullptr, nullptr},
                            {});
    bounds[!IS_SAMPLE].set_to_iota(dims.choice_count);
    fill_segments({plan, LOOP_TABLE<Integers<true>>, bounds, count, MRG_INT64,
                   reinterpret_cast<char *>(values), count},
                  Segments(count));

    const int64_t rows_per_task = ceil_div(MIN_TASK_UNITS, dims.choice_count);
    const int64_t task_count = plan.status.ok() ? ceil_div(dims.row_count, rows_per_task) : 0;
    parallel_for(plan, task_count, [&](int64_t task) {
        const int64_t first = task * rows_per_task * dims.choice_count,
                      end = min(count, first + rows_per_task * dims.choice_count);
        for (int64_t start = first; start < end; start += dims.choice_count)
            if (IS_SAMPLE) sample_range(plan, values + start, dims);
            else
                permute(plan, values + start, dims.choice_count,
                        KIND == Shuffle::FLAT_PERMUTATION ? start : 0);
        if (!in_place)
            store_integers(plan.type(), plan.call.out.data + first * plan.itemsize(),
                           values + first, end - first);
    });
}

constexpr Parameter SHUFFLE_PARAMETERS[] = {{"a", ANY}};
constexpr mrg_type SHUFFLE_TYPES[] = {MRG_INT64};

template <Shuffle KIND> constexpr DistributionEntry make_shuffle_entry(const char *name)
{
    return {name,          MRG_INT64,       KIND == Shuffle::SAMPLE, SHUFFLE_PARAMETERS,
            SHUFFLE_TYPES, prepare_shuffle, fill_shuffle<KIND>,      nullptr};
}

}  // namespace mrg::MRG_TARGET
