// Permutations and samples of a range, with the result of the CPU's serial Fisher-Yates shuffle.
//
// Step i of a row swaps index i with a random target. The targets do not depend on each other, so
// `link_swaps` draws them all, and links the steps that share a target. `resolve_swaps` then traces
// each index of the result back through the few steps that moved its value.
#include "../distributions/integers.h"
#include "operands.h"
#include "words.h"

namespace mrg::cuda {

namespace by_name {
enum Shuffle { permutation, flat_permutation, sample };
}

constexpr bool IS_SAMPLE = by_name::MRG_DISTRIBUTION == by_name::sample;
constexpr bool IS_FLAT = by_name::MRG_DISTRIBUTION == by_name::flat_permutation;

using Index = std::conditional_t<IS_SAMPLE, int64_t, uint32_t>;

struct SwapRow {
    SwapNode<Index> *nodes;
    uint32_t *list_heads;
    int64_t list_count;

    MRG_FN SwapRow(const KernelParams &params, int64_t row)
        : nodes(static_cast<SwapNode<Index> *>(params.workspace) + row * params.row_length.value),
          list_heads(params.list_heads + row * params.lists_per_row),
          list_count(params.lists_per_row)
    {
    }

    // A sample's targets can far outnumber its steps, so they share a power of two of lists.
    MRG_FN uint32_t *get_list_head(Index target) const
    {
        return &list_heads[IS_SAMPLE ? target & (list_count - 1) : target];
    }

    // Returns the last step before `end` with this target, or -1.
    MRG_FN int64_t find_last_swap(Index target, int64_t end) const
    {
        int64_t last = -1;
        for (uint32_t link = *get_list_head(target); link;) {
            const int64_t step = link - 1;
            const SwapNode<Index> node = nodes[step];
            if (node.target == target && step < end) last = max(last, step);
            link = node.next;
        }
        return last;
    }

    // Targets are at most their step, so a step i leaves the value i at its target.
    MRG_FN int64_t resolve_permutation(int64_t index) const
    {
        for (int64_t end = INT64_MAX;; end = index, index = nodes[index].target)
            if (const int64_t step = find_last_swap(Index(index), end); step >= 0) return step;
    }

    // Targets are at least their step, so a step i takes its result from its target.
    MRG_FN int64_t resolve_sample(int64_t step) const
    {
        int64_t index = nodes[step].target;
        while ((step = find_last_swap(Index(index), step)) >= 0) index = step;
        return index;
    }
};

MRG_KERNEL(link_swaps, BLOCK_THREADS)
{
    const ThreadRange range(params.words);
    if (!range.count) return;
    WordIterator<Integers<true>::words> words(params, range);
    int64_t unit = range.first;
    for (uint32_t remaining = range.count; remaining; remaining--, unit += range.stride) {
        const auto [row, step] = divide(unit, params.row_length);
        const Integers<true> targets(IS_SAMPLE ? step : 0,
                                     IS_SAMPLE ? params.class_count - 1 : step);
        const Index target = Index(targets.attempt(words.next()));
        const SwapRow swaps(params, row);
        swaps.nodes[step] = {target, atomicExch(swaps.get_list_head(target), uint32_t(step + 1))};
    }
}

MRG_KERNEL(resolve_swaps, BLOCK_THREADS)
{
    for_each_index(params.output_count, [&](int64_t element) {
        const auto [row, index] = divide(element, params.row_length);
        const SwapRow swaps(params, row);
        store_output(params, element,
                     IS_SAMPLE
                         ? swaps.resolve_sample(index)
                         : swaps.resolve_permutation(index) + (IS_FLAT ? element - index : 0));
    });
}

}  // namespace mrg::cuda
