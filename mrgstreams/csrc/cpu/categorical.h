// The CPU executor of categorical and multinomial draws from rows of weights or logits.
#pragma once

#include "conditional_binomial.h"
#include "guide.h"
#include "weights.h"

namespace mrg::MRG_TARGET {

// The partition of rows and choices into tasks.
struct CategoricalPartition {
    int64_t block_rows, chunk_length;  // per task; choices per row whose uniforms are buffered
    int64_t tasks_per_block;           // above 1 only if a row's choices are independent
    bool tries_single_choice;          // whether each row first tries `choose_single`
    int interleaved_rows;              // rows whose cumulative sums are computed together

    CategoricalPartition(const DrawPlan &plan, CategoricalShape dims, const Weights &weights)
    {
        constexpr int64_t UNIFORMS_PER_CHUNK = 1 << 17;
        // A block costs one jump per choice, so large blocks are best. A row's uniforms are
        // `block_rows` apart, and a stride that is not a power of two avoids cache set conflicts.
        block_rows = min<int64_t>(dims.row_count, dims.class_count < 64 ? 1000 : 250);
        if (plan.threads > 1 && dims.class_count >= 16 * dims.choice_count)
            block_rows = min(block_rows, ceil_div(dims.row_count, 4 * plan.threads));
        tries_single_choice = dims.choice_count == 1 && weights.supports_single_choice();
        interleaved_rows =
            block_rows >= INTERLEAVED_ROWS && !weights.are_shared() && !tries_single_choice
                ? INTERLEAVED_ROWS
                : 1;
        // A chunk has at least `class_count` choices, since each chunk recomputes the sums.
        chunk_length =
            min(dims.choice_count, max(UNIFORMS_PER_CHUNK / block_rows, dims.class_count));
        tasks_per_block =
            get_categorical_rule(plan).output_kind == COUNTS
                ? 1
                : min<int64_t>(plan.threads, ceil_div(dims.choice_count, chunk_length));
    }
};

// Fills the output for one block of rows.
class CategoricalTask {
  public:
    CategoricalTask(const DrawPlan &plan, CategoricalShape dims, const Weights &weights,
                    const TrialCounts *trials, const CategoricalPartition &partition,
                    int64_t first_row)
        : plan(plan), rule(get_categorical_rule(plan)), dims(dims), weights(weights),
          trials(trials), partition(partition), first_row(first_row),
          row_count(min(partition.block_rows, dims.row_count - first_row)),
          leaf_count(next_power_of_two(dims.class_count)),
          uniforms(plan.status, row_count * partition.chunk_length * sizeof(double)),
          sums(plan.status,
               (is_distinct() ? 2 * leaf_count : partition.interleaved_rows * dims.class_count) *
                   sizeof(double)),
          integers(plan.status, count_buffered_integers() * sizeof(int64_t)),
          guide_memory(plan.status,
                       GuideTable::is_worthwhile(dims.class_count, partition.chunk_length)
                           ? GuideTable::get_byte_count(dims.class_count)
                           : 0)
    {
    }

    // Makes choices [first, first + count) of each row.
    void fill_chunk(int64_t first, int64_t count)
    {
        read_uniforms(first, count);
        if (!plan.status.ok()) return;
        const int64_t row_bytes =
            (rule.output_kind == COUNTS ? dims.class_count : dims.choice_count) * plan.itemsize();
        const double *row_sums = nullptr;
        for (int64_t i = 0, summed_rows = 0, work = 0; i < row_count; i++) {
            if ((work += dims.class_count + count) > 1 << 20 &&
                (work = 0, !plan.status.should_continue()))
                return;
            char *out = plan.call.out.data + (first_row + i) * row_bytes;
            if (is_distinct()) {
                if (!choose_without_replacement(i)) return;
                store_integers(plan.type(), out, integers.as<int64_t>(), count);
                continue;
            }
            const int64_t choice_count = get_choice_count(first_row + i);
            if (partition.tries_single_choice && choice_count && try_single_choice(i, out)) {
                summed_rows++;
                continue;
            }
            if (i == summed_rows) {
                const bool is_interleaved =
                    partition.interleaved_rows > 1 && i + INTERLEAVED_ROWS <= row_count;
                if (!(is_interleaved
                          ? weights.compute_cumulative_sums<INTERLEAVED_ROWS>(first_row + i,
                                                                              sums.as<double>())
                          : weights.compute_cumulative_sums<1>(first_row + i, sums.as<double>())))
                    return;
                summed_rows += weights.are_shared() ? row_count
                               : is_interleaved     ? INTERLEAVED_ROWS
                                                    : 1;
                row_sums = sums.as<double>();
            }
            if (first < choice_count || !first)
                fill_row(i, row_sums, first, min(count, choice_count - first), choice_count, out);
            row_sums += weights.are_shared() ? 0 : dims.class_count;
        }
    }

  private:
    static constexpr int MAX_SCANNED_CLASSES = 24;

    const DrawPlan &plan;
    const CategoricalRule rule;
    const CategoricalShape dims;
    const Weights &weights;
    const TrialCounts *trials;  // null unless the draw is a multinomial
    const CategoricalPartition &partition;
    const int64_t first_row, row_count, leaf_count;
    const ScratchBuffer uniforms, sums;
    // A row's distinct choices, or its counts if the dtype is not int64.
    const ScratchBuffer integers;
    const ScratchBuffer guide_memory;

    bool is_distinct() const { return rule.output_kind == DISTINCT_INDICES; }
    bool counts_span_chunks() const { return dims.choice_count > partition.chunk_length; }

    int64_t get_choice_count(int64_t row) const
    {
        return trials ? trials->get_choice_count(row) : dims.choice_count;
    }

    int64_t count_buffered_integers() const
    {
        if (is_distinct()) return partition.chunk_length;
        if (rule.output_kind != COUNTS || plan.type() == MRG_INT64) return 0;
        return (counts_span_chunks() ? row_count : 1) * dims.class_count;
    }

    void read_uniforms(int64_t first, int64_t count)
    {
        const LoopTable &loops = rule.resolution == FULL   ? LOOP_TABLE<StandardUniform<FULL>>
                                 : rule.resolution == WORD ? LOOP_TABLE<StandardUniform<WORD>>
                                                           : LOOP_TABLE<StandardUniform<SINGLE>>;
        read_planes(plan, loops, dims.row_count, first, count, first_row, row_count,
                    uniforms.as<double>());
    }

    MRG_FN void compute_targets(const double *row_sums, const double *row_uniforms, int count,
                                double *__restrict targets) const
    {
        const int64_t class_count = dims.class_count, stride = row_count;
        const double total = row_sums[class_count - 1],
                     total_before_last = class_count > 1 ? row_sums[class_count - 2] : 0;
        for (int i = 0; i < count; i++) targets[i] = row_uniforms[i * stride];
        // Separate loops, so that plain weights avoid the division in Theano's rule.
        if (rule.weight_kind == THEANO_PROBABILITIES)
            for (int i = 0; i < count; i++)
                targets[i] =
                    compute_target(THEANO_PROBABILITIES, targets[i], total, total_before_last);
        else
            for (int i = 0; i < count; i++)
                targets[i] = compute_target(WEIGHTS, targets[i], total, 0);
    }

    // Interleaves the binary searches for up to LANES choices, so that their loads overlap.
    MRG_FN void search(const double *row_sums, GuideTable guide, const double *row_uniforms,
                       int count, int64_t *__restrict choices) const
    {
        alignas(64) double targets[LANES];
        compute_targets(row_sums, row_uniforms, count, targets);
        for (int i = 0; i < count; i++) choices[i] = guide.get_first_class(targets[i]);
        for (int64_t width = guide.width; width > 1; width -= width / 2)
            for (int i = 0; i < count; i++)
                choices[i] = bisect(row_sums, choices[i], width, targets[i]);
    }

    // With few classes it is faster to count the targets below each cumulative sum.
    void count_by_scanning(const double *row_sums, const double *row_uniforms, int count,
                           int64_t *counts) const
    {
        alignas(64) double targets[LANES];
        compute_targets(row_sums, row_uniforms, count, targets);
        const int padded = pad_to_groups(count);
        for (int i = count; i < padded; i++) targets[i] = INFINITY;
        const int64_t last = dims.class_count - 1;
        for (int64_t first = 0; first < last; first += INTERLEAVED_ROWS) {
            double ends[INTERLEAVED_ROWS];
            int64_t below[INTERLEAVED_ROWS] = {};
            for (int k = 0; k < INTERLEAVED_ROWS; k++) ends[k] = row_sums[min(first + k, last)];
            for (int i = 0; i < padded; i++)
                for (int k = 0; k < INTERLEAVED_ROWS; k++) below[k] += targets[i] < ends[k];
            for (int k = 0; k < INTERLEAVED_ROWS && first + k < last; k++)
                counts[first + k] += below[k], counts[first + k + 1] -= below[k];
        }
        counts[last] += count;
    }

    bool try_single_choice(int64_t row, char *out) const
    {
        const int64_t one = 1;
        const int64_t choice = weights.choose_single_in_row(
            first_row + row, uniforms.as<double>()[row], sums.as<double>());
        if (choice < 0) return false;
        if (rule.output_kind != COUNTS) return store_integers(plan.type(), out, &choice, 1), true;
        memset(out, 0, dims.class_count * plan.itemsize());
        return store_integers(plan.type(), out + choice * plan.itemsize(), &one, 1), true;
    }

    void fill_row(int64_t row, const double *row_sums, int64_t first, int64_t count,
                  int64_t total_choices, char *out) const
    {
        alignas(64) int64_t choices[LANES];
        int64_t *counts = rule.output_kind != COUNTS ? nullptr
                          : integers.data ? integers.as<int64_t>() +
                                                (counts_span_chunks() ? row * dims.class_count : 0)
                                          : reinterpret_cast<int64_t *>(out);
        if (counts && !first) memset(counts, 0, dims.class_count * sizeof *counts);
        const GuideTable guide(row_sums, dims.class_count,
                               GuideTable::is_worthwhile(dims.class_count, count)
                                   ? guide_memory.as<int64_t>()
                                   : nullptr);
        for (int64_t done = 0; done < count; done += LANES) {
            if (done % (1 << 18) == LANES && done > LANES && !plan.status.should_continue()) return;
            const int width = int(min<int64_t>(count - done, LANES));
            const double *row_uniforms = uniforms.as<double>() + done * row_count + row;
            if (counts && dims.class_count <= min(width, MAX_SCANNED_CLASSES)) {
                count_by_scanning(row_sums, row_uniforms, width, counts);
                continue;
            }
            // A constant count lets the compiler remove the loops for the most common call.
            if (count == 1) search(row_sums, guide, row_uniforms, 1, choices);
            else search(row_sums, guide, row_uniforms, width, choices);
            for (int i = 0; counts && i < width; i++) counts[choices[i]]++;
            if (!counts)
                store_integers(plan.type(), out + (first + done) * plan.itemsize(), choices, width);
        }
        if (counts && integers.data && first + count == total_choices)
            store_integers(plan.type(), out, counts, dims.class_count);
    }

    // Node n of the tree is the sum of nodes 2n and 2n + 1. Sums are recomputed and never
    // decremented, so a weight of 1e-17 keeps its exact probability after a weight of 1 is removed.
    bool choose_without_replacement(int64_t row) const
    {
        constexpr int64_t MIN_VECTORIZED_NODES = 16;  // per level of the tree
        double *tree = sums.as<double>();
        if (!weights.read(first_row + row, tree + leaf_count)) return false;
        memset(tree + leaf_count + dims.class_count, 0,
               (leaf_count - dims.class_count) * sizeof *tree);
        for (int64_t level = leaf_count / 2; level >= MIN_VECTORIZED_NODES; level /= 2) {
            MRG_IVDEP
            for (int64_t n = level; n < 2 * level; n++) tree[n] = tree[2 * n] + tree[2 * n + 1];
        }
        for (int64_t n = min(leaf_count, MIN_VECTORIZED_NODES) - 1; n; n--)
            tree[n] = tree[2 * n] + tree[2 * n + 1];
        if (!weights.check_total(first_row + row, tree[1])) return false;

        for (int64_t c = 0; c < dims.choice_count; c++) {
            if (c % (1 << 16) == 1 && c > 1 && !plan.status.should_continue()) return false;
            if (!(tree[1] > 0))
                return plan.status.fail(
                    Error::VALUE,
                    "cannot choose %lld items without replacement: row %lld of the "
                    "probabilities has only %lld that are not zero",
                    (long long)dims.choice_count, (long long)(first_row + row), (long long)c);
            const double uniform = uniforms.as<double>()[c * row_count + row], total = tree[1];
            double target = c ? uniform * total
                              : compute_target(rule.weight_kind, uniform, total,
                                               total - tree[leaf_count + dims.class_count - 1]);
            int64_t n = 1;
            while (n < leaf_count) {
                const double left = tree[2 * n];
                uint64_t right = (target >= left) & (tree[2 * n + 1] > 0);
                asm("" : "+r"(right));  // stops Clang from emitting an unpredictable branch
                target -= from_bits<double>(to_bits(left) & -right);
                n = 2 * n + int64_t(right);
            }
            integers.as<int64_t>()[c] = n - leaf_count;
            if (c + 1 == dims.choice_count) break;
            for (double sum = tree[n] = 0; n > 1; n /= 2) tree[n / 2] = sum += tree[n ^ 1];
        }
        return true;
    }
};

inline void fill_rows(const DrawPlan &plan, CategoricalShape dims, const Weights &weights,
                      const TrialCounts *trials)
{
    const CategoricalPartition partition(plan, dims, weights);
    const int64_t block_count = ceil_div(dims.row_count, partition.block_rows);
    parallel_for(plan, block_count * partition.tasks_per_block, [&](int64_t task) {
        CategoricalTask block(plan, dims, weights, trials, partition,
                              task / partition.tasks_per_block * partition.block_rows);
        const int64_t start = task % partition.tasks_per_block * partition.chunk_length;
        for (int64_t first = start;
             first < dims.choice_count &&
             (first == start ? plan.status.ok() : plan.status.should_continue());
             first += partition.tasks_per_block * partition.chunk_length)
            block.fill_chunk(first, min(partition.chunk_length, dims.choice_count - first));
    });
}

inline void fill_categorical(const DrawPlan &plan)
{
    const CategoricalShape dims = get_categorical_shape(plan);
    const Weights weights(plan, dims.class_count);
    if (get_categorical_rule(plan).output_kind != COUNTS)
        return fill_rows(plan, dims, weights, nullptr);
    const TrialCounts trials(plan);
    if (dims.choice_count) fill_rows(plan, dims, weights, &trials);
    if (dims.has_binomial_rows && plan.status.ok()) fill_binomial_rows(plan, dims, weights);
}

constexpr Parameter COUNT_PARAMETERS[] = {{"pvals", ANY, ANY, 1}, {"n", ANY}};
constexpr Parameter CHOICE_PARAMETERS[] = {{"pvals", ANY, ANY, 1}, {"a", ANY}};
constexpr mrg_type CATEGORICAL_TYPES[] = {MRG_FLOAT64, MRG_INT64};

template <CategoricalOutput OUTPUT_KIND, WeightKind WEIGHT_KIND, Resolution RESOLUTION>
constexpr CategoricalRule CATEGORICAL_RULE = {OUTPUT_KIND, WEIGHT_KIND, RESOLUTION};

constexpr DistributionEntry make_categorical_entry(const char *name, const CategoricalRule &rule)
{
    return {name,
            MRG_INT64,
            2,
            rule.output_kind == COUNTS ? COUNT_PARAMETERS : CHOICE_PARAMETERS,
            CATEGORICAL_TYPES,
            prepare_categorical,
            fill_categorical,
            &rule};
}

}  // namespace mrg::MRG_TARGET
