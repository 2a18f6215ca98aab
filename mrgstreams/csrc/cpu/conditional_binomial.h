// The rows of a multinomial that have too many trials to draw individually.
#pragma once

#include "elements.h"
#include "weights.h"

namespace mrg::MRG_TARGET {

// Outputs each step unchanged, so that the elementwise executor can generate them.
struct PackedStep : Distribution {
    static constexpr Parameters<> parameters = {};
    static constexpr bool is_cheap = true;
    MRG_FN int64_t attempt(RandomBits<1> random_bits) const
    {
        return int64_t(random_bits[0].y) << 32 | random_bits[0].x;
    }
    static MRG_FN Step unpack(int64_t packed) { return {uint32_t(packed), uint32_t(packed >> 32)}; }
};

// Draws the conditional binomials of a block of rows, vectorized over rows, from the last class to
// the first.
class BinomialRowTask {
  public:
    static int64_t get_block_rows(const DrawPlan &plan, CategoricalShape dims)
    {
        // A block costs one seek per class, and memory per row.
        const int64_t cached_rows = clamp<int64_t>((1 << 14) / dims.class_count, 16, LANES);
        return min(cached_rows, ceil_div(dims.row_count, plan.threads));
    }

    BinomialRowTask(const DrawPlan &plan, CategoricalShape dims, const Weights &weights,
                    int64_t first_row, int row_count)
        : plan(plan), dims(dims), weights(weights), trials(plan), first_row(first_row),
          row_count(row_count),
          row_weights(plan.status, row_count * dims.class_count * sizeof(double)),
          sums(plan.status, row_count * dims.class_count * sizeof(double)),
          counts(plan.status, row_count * dims.class_count * sizeof(int64_t)),
          steps(plan.status, row_count * min(dims.class_count, CHUNK_CLASSES) * sizeof(int64_t))
    {
    }

    void fill()
    {
        if (!plan.status.ok()) return;
        for (int i = 0; i < row_count; i++) {
            if (!weights.read(first_row + i, row_weights.as<double>() + i * dims.class_count) ||
                !weights.compute_cumulative_sums<1>(first_row + i,
                                                    sums.as<double>() + i * dims.class_count))
                return;
            remaining_trials[i] =
                trials.get_choice_count(first_row + i) ? 0 : trials.get_trial_count(first_row + i);
        }
        for (int64_t end = dims.class_count; end > 1; end -= CHUNK_CLASSES) {
            if (end < dims.class_count && !plan.status.should_continue()) return;
            const int64_t first = max<int64_t>(end - CHUNK_CLASSES, 1);
            read_planes(plan, LOOP_TABLE<PackedStep>, dims.row_count, first, end - first, first_row,
                        row_count, steps.as<int64_t>());
            for (int64_t j = end - 1; j >= first && plan.status.ok(); j--)
                sample_class(j, steps.as<int64_t>() + (j - first) * row_count);
        }
        for (int i = 0; i < row_count; i++) {
            if (trials.get_choice_count(first_row + i)) continue;
            int64_t *row = counts.as<int64_t>() + i * dims.class_count;
            row[0] = remaining_trials[i];
            char *out = plan.call.out.data + (first_row + i) * dims.class_count * plan.itemsize();
            store_integers(plan.type(), out, row, dims.class_count);
        }
    }

  private:
    static constexpr int64_t CHUNK_CLASSES = 1024;  // whose steps are buffered together

    const DrawPlan &plan;
    const CategoricalShape dims;
    const Weights &weights;
    const TrialCounts trials;
    const int64_t first_row;
    const int row_count;
    const ScratchBuffer row_weights, sums, counts, steps;
    int64_t remaining_trials[LANES];

    void sample_class(int64_t j, const int64_t *packed)
    {
        alignas(64) double weight[LANES], preceding_total[LANES];
        alignas(64) int64_t class_counts[LANES];  // -1 where the series is inconclusive
        const int count = row_count;
        for (int i = 0; i < count; i++) {
            weight[i] = row_weights.as<double>()[i * dims.class_count + j];
            preceding_total[i] = sums.as<double>()[i * dims.class_count + j - 1];
        }
        MRG_IVDEP
        for (int i = 0; i < count; i++) {
            CountDistribution distribution =
                get_conditional_binomial(remaining_trials[i], weight[i], preceding_total[i]);
            Trial<int64_t> trial = distribution.invert_by_series(PackedStep::unpack(packed[i]));
            class_counts[i] = trial.accepted ? trial.value : -1;
        }
        for (int i = 0; i < count; i++) {
            if (class_counts[i] < 0)
                class_counts[i] =
                    sample_conditional_binomial(remaining_trials[i], weight[i], preceding_total[i],
                                                PackedStep::unpack(packed[i]));
            remaining_trials[i] -= counts.as<int64_t>()[i * dims.class_count + j] = class_counts[i];
        }
    }
};

// Fills each row that makes no individual choices.
inline void fill_binomial_rows(const DrawPlan &plan, CategoricalShape dims, const Weights &weights)
{
    const int64_t block_rows = BinomialRowTask::get_block_rows(plan, dims);
    parallel_for(plan, ceil_div(dims.row_count, block_rows), [&](int64_t task) {
        BinomialRowTask(plan, dims, weights, task * block_rows,
                        int(min(block_rows, dims.row_count - task * block_rows)))
            .fill();
    });
}

}  // namespace mrg::MRG_TARGET
