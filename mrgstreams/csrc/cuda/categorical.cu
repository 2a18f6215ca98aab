// The kernels that choose classes, with replacement, from rows of weights or logits.
//
// Operand 0 is the start of each distinct row of weights. For each row of the output, operand 1 is
// the number of trials of a multinomial, and the offset in operand 2 is its distinct row's index.
// The workspace holds the cumulative sums of the distinct rows.
#include "../distributions/list.h"
#include "operands.h"
#include "words.h"

namespace mrg::cuda {

namespace by_name {
#define MRG_RULE(name, ...) [[maybe_unused]] constexpr CategoricalRule name = {__VA_ARGS__};
MRG_CATEGORICAL_DISTRIBUTIONS(MRG_RULE)
}  // namespace by_name

constexpr CategoricalOutput OUTPUT_KIND = by_name::MRG_DISTRIBUTION.output_kind;
constexpr WeightKind WEIGHT_KIND = by_name::MRG_DISTRIBUTION.weight_kind;
constexpr Resolution RESOLUTION = by_name::MRG_DISTRIBUTION.resolution;

// A tile of weights, with padding against bank conflicts, or one value for each thread.
__shared__ double shared_values[TILE_WEIGHTS + BLOCK_THREADS];

// Combines the values of each group of `lane_count` adjacent threads, which is a power of two.
// Every thread of the block must call it.
template <class Combine> MRG_FN double reduce_lanes(double value, int lane_count, Combine combine)
{
    double *const values = shared_values;
    const int thread = threadIdx.x, lane = thread & (lane_count - 1);
    __syncthreads();
    values[thread] = value;
    for (int width = lane_count / 2; width; width /= 2) {
        __syncthreads();
        if (lane < width) values[thread] = combine(values[thread], values[thread + width]);
    }
    __syncthreads();
    value = values[thread - lane];
    __syncthreads();
    return value;
}

MRG_FN double sum_lanes(double value, int lane_count)
{
    return reduce_lanes(value, lane_count, [](double a, double b) { return a + b; });
}

// A distinct row of weights, which `lane_count` adjacent threads read together. Every thread of the
// block must make the same calls, even if its row is past the last.
class WeightRow {
  public:
    MRG_FN WeightRow(const KernelParams &params, int64_t row, int lane_count)
        : params(params), row(row), lane_count(lane_count), lane(threadIdx.x & (lane_count - 1)),
          length(row < params.distinct_row_count ? params.class_count : 0),
          start(get_address(params, 0, length ? row : 0))
    {
        if (WEIGHT_KIND == LOGITS) find_max_logit();
    }

    MRG_FN double get_weight(int64_t column) const
    {
        return WEIGHT_KIND == LOGITS ? logit_to_weight(load(column), max_logit) : load(column);
    }

    // Calls visit(column, cumulative sum) in some thread for each column, and validates the row.
    // All lanes read and exponentiate a tile, but one sums it in order: any other order would round
    // unlike the CPU.
    template <class Visit> MRG_FN void scan(Visit visit) const
    {
        const int tile_length = TILE_WEIGHTS / blockDim.x * lane_count;
        double *tile = shared_values + threadIdx.x / lane_count * (tile_length + 1);
        double total = 0, min_weight = 0;
        for (int64_t first = 0; first < params.class_count; first += tile_length) {
            const int count = int(clamp<int64_t>(length - first, 0, tile_length));
#pragma unroll 4
            for (int i = lane; i < count; i += lane_count) tile[i] = get_weight(first + i);
            __syncthreads();
#pragma unroll 8
            for (int i = 0; i < (lane ? 0 : count); i++) {
                min_weight = min(tile[i], min_weight);
                tile[i] = total += tile[i];
            }
            __syncthreads();
            for (int i = lane; i < count; i += lane_count) visit(first + i, tile[i]);
        }
        if (lane || !length || (min_weight >= 0 && is_valid_total(total))) return;
        const bool has_no_class = max_logit == -INFINITY && load(0) == -INFINITY;
        const double invalid = WEIGHT_KIND == LOGITS ? (has_no_class ? -INFINITY : NAN)
                               : min_weight < 0      ? min_weight
                                                     : total;
        if (ErrorDetails *details = report_error(params, REPORT_WEIGHTS, row))
            details->values[0] = {to_bits(invalid), 8};
    }

  private:
    const KernelParams &params;
    const int64_t row;
    const int lane_count, lane;
    const int64_t length;
    const char *const start;
    double max_logit = -INFINITY;

    MRG_FN void find_max_logit()
    {
#pragma unroll 8
        for (int64_t column = lane; column < length; column += lane_count)
            max_logit = max(load(column), max_logit);
        max_logit =
            reduce_lanes(max_logit, lane_count, [](double a, double b) { return max(a, b); });
    }

    MRG_FN double load(int64_t column) const
    {
        return load_value<double, 0>(start + column * params.core_strides[0]);
    }
};

// ---- Any number of choices from each row, by binary search of its cumulative sums.

MRG_KERNEL(accumulate_weights, BLOCK_THREADS)
{
    const int64_t row = get_thread_index() / params.lanes_per_row;
    double *sums = static_cast<double *>(params.workspace) + row * params.class_count;
    WeightRow(params, row, params.lanes_per_row).scan([&](int64_t column, double sum) {
        sums[column] = sum;
    });
}

MRG_FN const double *get_sums(const KernelParams &params, int64_t row)
{
    const int64_t distinct_row = get_offset(params, 2, row);
    return static_cast<const double *>(params.workspace) + distinct_row * params.class_count;
}

MRG_FN int64_t choose_class(const KernelParams &params, int64_t row, Step step)
{
    const double *sums = get_sums(params, row);
    const int64_t class_count = params.class_count;
    const double target =
        compute_target(WEIGHT_KIND, to_uniform<double, RESOLUTION>(step), sums[class_count - 1],
                       class_count > 1 ? sums[class_count - 2] : 0);
    int64_t first = 0;
    for (int64_t width = class_count; width > 1; width -= width / 2)
        first = bisect(sums, first, width, target);
    return first;
}

MRG_FN bool is_binomial_row(const KernelParams &params, int64_t trial_count)
{
    return OUTPUT_KIND == COUNTS &&
           uses_conditional_binomials({OUTPUT_KIND, WEIGHT_KIND, RESOLUTION}, trial_count,
                                      params.class_count);
}

// A row that uses conditional binomials only saves its steps, in place of its counts.
MRG_FN void count_choice(const KernelParams &params, int64_t row, int64_t choice, Step step)
{
    unsigned long long *counts = params.counts + row * params.class_count;
    const int64_t trial_count = read_operand<int64_t, 1>(params, row);
    if (!is_binomial_row(params, trial_count)) {
        if (choice < trial_count) atomicAdd(&counts[choose_class(params, row, step)], 1ull);
    } else if (choice < params.class_count) {
        counts[choice] = uint64_t(step.y) << 32 | step.x;
    }
}

MRG_KERNEL(choose_classes, BLOCK_THREADS)
{
    const ThreadRange range(params.words);
    if (!range.count) return;
    WordIterator<1> words(params, range);
    int64_t word = range.first;
    for (uint32_t remaining = range.count; remaining; remaining--, word += range.stride) {
        const auto [choice, row] = divide(word, params.row_count);
        const Step step = words.next()[0];
        if (OUTPUT_KIND == COUNTS) count_choice(params, row, choice, step);
        else
            store_output(params, row * params.row_length.value + choice,
                         choose_class(params, row, step));
    }
}

MRG_KERNEL(draw_conditional_binomials, BLOCK_THREADS)
{
    for_each_index(params.row_count.value, [&](int64_t row) {
        int64_t remaining = read_operand<int64_t, 1>(params, row);
        if (!is_binomial_row(params, remaining) || params.report->kind) return;
        const double *sums = get_sums(params, row);
        const char *weights = get_address(params, 0, get_offset(params, 2, row));
        unsigned long long *counts = params.counts + row * params.class_count;
        for (int64_t j = params.class_count - 1; j; j--) {
            const double weight = load_value<double, 0>(weights + j * params.core_strides[0]);
            const Step step = {uint32_t(counts[j]), uint32_t(counts[j] >> 32)};
            remaining -= counts[j] =
                sample_conditional_binomial(remaining, weight, sums[j - 1], step);
        }
        counts[0] = remaining;
    });
}

MRG_KERNEL(store_counts, BLOCK_THREADS)
{
    for_each_index(params.output_count, [&](int64_t element) {
        store_output(params, element, int64_t(params.counts[element]));
    });
}

// ---- One choice from each long row, by a block, with no workspace.

// Each warp sums a segment of the row in any order, and the search goes on in the segment that
// holds the target. Such sums differ from the CPU's only by rounding, so they give its class unless
// the target is that near a boundary. Then, or if the row may be invalid, this returns -1.
MRG_FN int64_t search_segments(const KernelParams &params, const WeightRow &row, double uniform)
{
    __shared__ double segment_sums[MAX_BLOCK_THREADS / WARP_THREADS];
    const int segment_count = blockDim.x / WARP_THREADS, segment = threadIdx.x / WARP_THREADS;
    int64_t begin = 0, end = params.class_count;
    double target = 0, error = 0, lower_sum = 0, upper_sum = 0;
    for (bool is_whole_row = true; end - begin > 1; is_whole_row = false) {
        const int64_t length = ceil_div(end - begin, segment_count);
        const int64_t first = begin + segment * length, last = min(first + length, end);
        double sum = 0;
#pragma unroll 4
        for (int64_t i = first + threadIdx.x % WARP_THREADS; i < last; i += WARP_THREADS) {
            const double weight = row.get_weight(i);
            sum += WEIGHT_KIND == LOGITS || weight >= 0 ? weight : NAN;
        }
        sum = sum_lanes(sum, WARP_THREADS);
        if (threadIdx.x % WARP_THREADS == 0) segment_sums[segment] = sum;
        __syncthreads();

        if (is_whole_row) {
            double total = 0;
            for (int i = 0; i < segment_count; i++) total += segment_sums[i];
            error = total * 0x1p-50 * params.class_count;
            if (!is_valid_total(total + error) || total < 0x1p-900) return -1;
            const double before_last = total - row.get_weight(end - 1);
            target = compute_target(WEIGHT_KIND, uniform, total - error, before_last - error);
            const double other =
                compute_target(WEIGHT_KIND, uniform, total + error, before_last + error);
            if (abs(other - target) > 4 * error) return -1;
        }
        int found = 0;
        for (; found < segment_count; found++, lower_sum = upper_sum)
            if ((upper_sum = lower_sum + segment_sums[found]) > target) break;
        if (found == segment_count) return -1;
        begin += found * length, end = min(begin + length, end);
    }
    return min(target - lower_sum, upper_sum - target) > 8 * error ? begin : -1;
}

MRG_FN int64_t search_in_order(const KernelParams &params, const WeightRow &row, double uniform)
{
    __shared__ double last_sums[2];
    const int64_t class_count = params.class_count;
    row.scan([&](int64_t column, double sum) {
        if (column >= class_count - 2) last_sums[class_count - 1 - column] = sum;
    });
    __syncthreads();
    const double target = compute_target(WEIGHT_KIND, uniform, last_sums[0], last_sums[1]);
    double passed_count = 0;
    row.scan([&](int64_t, double sum) { passed_count += sum <= target; });
    return min(int64_t(sum_lanes(passed_count, blockDim.x)), class_count - 1);
}

MRG_KERNEL(choose_one_class, MAX_BLOCK_THREADS)
{
    const int64_t row = blockIdx.x, class_count = params.class_count;
    const double uniform = to_uniform<double, RESOLUTION>(get_newest_step(seek_word(params, row)));
    const WeightRow weights(params, row, blockDim.x);
    int64_t chosen = search_segments(params, weights, uniform);
    if (chosen < 0) chosen = search_in_order(params, weights, uniform);
    if (OUTPUT_KIND == COUNTS)
        for (int64_t column = threadIdx.x; column < class_count; column += blockDim.x)
            store_output(params, row * class_count + column, int64_t(column == chosen));
    else if (!threadIdx.x) store_output(params, row, chosen);
}

}  // namespace mrg::cuda
