// The executor of every elementwise distribution on the device.
#pragma once

#include "operands.h"
#include "words.h"

namespace mrg::cuda {

// Fills `params.output` with samples of D, stored as Out.
template <class D, class Out> class ElementwiseExecutor {
  public:
    static MRG_FN void fill(const KernelParams &params)
    {
        if constexpr (MRG_HAS_ROWS) fill_rows(params);
        else if (const ThreadRange range(params.words); !range.count) return;
        else if constexpr (Reader::HAS_ARRAYS) fill_with_arrays(params, range);
        else fill_with_scalars(params, range, Reader::read(params, 0), decltype(D::fast_paths){});
    }

    // Builds the first fast path in the workspace, if it is a table.
    template <class... Paths>
    static MRG_FN void build_table([[maybe_unused]] const KernelParams &params, FastPaths<Paths...>)
    {
        using Path = typename TypeAt<0, Paths..., char>::Type;
        if constexpr (IS_TABLE<Path> && !Reader::HAS_ARRAYS && !MRG_HAS_ROWS)
            new (params.workspace) Path(Reader::read(params, 0));
    }

  private:
    using Reader = ParameterReader<D>;
    using Value = ValueOf<D>;
    // 64 raw bits are two values.
    using Item = std::conditional_t<D::is_raw_bits && sizeof(Out) == 8, uint32_t, Storage<Out>>;

    // Three steps bring each value of the state back to its register.
    template <class S> static constexpr int UNROLL_COUNT = S::is_cheap ? 6 : 1;

    static MRG_FN Item *get_output(const KernelParams &params, int64_t element)
    {
        return static_cast<Item *>(params.output) + element;
    }

    static MRG_FN Item to_item(const KernelParams &params, const D &distribution, Value value)
    {
        if constexpr (std::is_same_v<Value, int64_t> && !D::is_bounded)
            if (!is_representable<Out>(max<int64_t>(value, 0)))
                report_error(params, REPORT_COUNT, value);
        if constexpr (D::is_raw_bits) return Item(value);
        else if constexpr (IS_HALF<Out> && D::is_bounded && std::is_same_v<Value, float>) {
            const auto bounds = distribution.get_bounds();
            return to_half_between<Out>(value, bounds.low, bounds.high);
        } else return encode<Out>(value);
    }

    // One attempt of the sampler S, on the private stream that starts at `state`.
    template <class S>
    static MRG_FN Trial<Value> attempt(const KernelParams &params, const S &sampler, State state)
    {
        static_assert(S::words <= MAX_ATTEMPT_WORDS);
        RandomBits<S::words> random_bits = {{get_newest_step(state)}};
        MRG_UNROLL
        for (int word = 1; word < S::words; word++)
            random_bits.steps[word] = get_step_after_jump(params.words.strides[word], state);
        return SamplerTraits<S>::to_trial(sampler.attempt(random_bits));
    }

    static MRG_FN Value sample(const KernelParams &params, const D &distribution, State state)
    {
#pragma unroll 1
        for (int attempt_index = 0; attempt_index < MAX_ATTEMPTS; attempt_index++) {
            const Trial<Value> trial = attempt(params, distribution, state);
            if (trial.accepted) return trial.value;
            state = jump_state(params.words.strides[D::words], state);
        }
        report_error(params, REPORT_ATTEMPTS, 0);
        return 0;
    }

    // Fills a range without fast paths. visit(element, use) calls use(the element's distribution).
    template <class Visit>
    static MRG_FN void fill_range(const KernelParams &params, const ThreadRange &range, Visit visit)
    {
        constexpr bool IS_SHORT = D::is_vectorizable && SamplerTraits<D>::always_accepts;
        [[maybe_unused]] constexpr int UNROLLED = IS_SHORT ? 3 : 1;
        WordIterator<D::layout == PRIVATE ? 1 : D::words> words(params, range);
        const int64_t unit_count = params.words.unit_count;
        // The last pair of an odd draw has no second element.
        const int64_t last = range.first + int64_t(range.count - 1) * range.stride;
        [[maybe_unused]] const uint32_t unpaired_count = last + unit_count >= params.output_count;
        int64_t unit = range.first;
        Item *first = get_output(params, unit), *second = first + unit_count;
#pragma unroll UNROLLED
        for (uint32_t remaining = range.count; remaining; remaining--) {
            [[maybe_unused]] const auto random_bits = words.next();
            if constexpr (D::layout == PAIRS) {
                const Pair<Value> pair = D::sample_standard(random_bits);
                visit(unit,
                      [&](const D &d) { *first = to_item(params, d, d.rescale(pair.first)); });
                if (remaining > unpaired_count)
                    visit(unit + unit_count, [&](const D &d) {
                        *second = to_item(params, d, d.rescale(pair.second));
                    });
            } else {
                visit(unit, [&](const D &d) {
                    if constexpr (D::layout == PLANES)
                        *first = to_item(params, d, d.attempt(random_bits));
                    else *first = to_item(params, d, sample(params, d, words.states[0]));
                });
            }
            unit += range.stride, first += range.stride, second += range.stride;
        }
    }

    // Fills a range by try_fill(element, state, output), and then the elements for which that
    // returned false. A warp runs the slow path whenever one of its threads does, so each thread
    // defers its failures to the end of a batch, where the threads handle theirs together.
    template <int UNROLLED, class TryFill>
    static MRG_FN void fill_deferring(const KernelParams &params, const ThreadRange &range,
                                      TryFill try_fill)
    {
        constexpr uint32_t BATCH_STEPS = 66, CAPACITY = 8;
        struct {
            State state;
            uint32_t step;
        } deferred[CAPACITY];
        State state = seek_before_word(params, range.first);
        Item *output = get_output(params, range.first);
        const auto get_element = [&](uint32_t step) {
            return range.first + int64_t(uint64_t(step) * range.stride);
        };
#pragma unroll 1
        for (uint32_t begin = 0; begin < range.count; begin += BATCH_STEPS) {
            const uint32_t end = min(begin + BATCH_STEPS, range.count);
            uint32_t deferred_count = 0;
#pragma unroll UNROLLED
            for (uint32_t step = begin; step < end; step++, output += range.stride) {
                state = step_state(state);
                if (try_fill(get_element(step), state, output)) continue;
                if (deferred_count < CAPACITY) deferred[deferred_count++] = {state, step};
                else fill_element(params, get_element(step), state);
            }
#pragma unroll 1
            for (uint32_t i = 0; i < deferred_count; i++)
                fill_element(params, get_element(deferred[i].step), deferred[i].state);
        }
    }

    MRG_COLD void fill_element(const KernelParams &params, int64_t element, State state)
    {
        const D distribution = Reader::read(params, element);
        *get_output(params, element) =
            to_item(params, distribution, sample(params, distribution, state));
    }

    template <class Path>
    static MRG_FN bool try_path(const KernelParams &params, const D &distribution, const Path &path,
                                State state, Item *output)
    {
        const Trial<Value> trial = attempt(params, path, state);
        if (trial.accepted) *output = to_item(params, distribution, trial.value);
        return trial.accepted;
    }

    // ---- Scalar parameters: each thread constructs the distribution and a fast path once.

    static MRG_FN void fill_with_scalars(const KernelParams &params, const ThreadRange &range,
                                         const D &distribution, FastPaths<>)
    {
        fill_range(params, range, [&](int64_t, auto use) { use(distribution); });
    }

    template <class Path, class... Rest>
    static MRG_FN void fill_with_scalars(const KernelParams &params, const ThreadRange &range,
                                         const D &distribution, FastPaths<Path, Rest...>)
    {
        if constexpr (IS_TABLE<Path>) {
            const Path *table = static_cast<const Path *>(params.workspace);
            if (table && try_fill_range(params, range, distribution, *table)) return;
        } else if (try_fill_range(params, range, distribution, Path(distribution))) return;
        fill_with_scalars(params, range, distribution, FastPaths<Rest...>{});
    }

    // Returns false if the range must be filled in another way.
    template <class Path>
    static MRG_FN bool try_fill_range(const KernelParams &params, const ThreadRange &range,
                                      const D &distribution, const Path &path)
    {
        // Some paths reject every attempt for some parameters. One typical attempt finds that out.
        RandomBits<Path::words> typical;
        for (Step &step : typical.steps) step = {0x2f5a6b1d, 0};
        if (!path.is_applicable() || !SamplerTraits<Path>::to_trial(path.attempt(typical)).accepted)
            return false;
        [[maybe_unused]] constexpr int UNROLLED = UNROLL_COUNT<Path>;
        if constexpr (D::layout == PRIVATE && !D::is_cheap) {
            fill_deferring<UNROLLED>(params, range, [&](int64_t, State state, Item *output) {
                return try_path(params, distribution, path, state, output);
            });
            return true;
        } else {
            // A failure is rare here, or else common, so the thread just starts again.
            WordIterator<Path::words> words(params, range);
            Item *output = get_output(params, range.first);
            bool are_all_accepted = true;
#pragma unroll UNROLLED
            for (uint32_t remaining = range.count; remaining; remaining--, output += range.stride) {
                const Trial<Value> trial =
                    SamplerTraits<Path>::to_trial(path.attempt(words.next()));
                *output = to_item(params, distribution, trial.value);
                are_all_accepted &= trial.accepted;
            }
            return are_all_accepted;
        }
    }

    // ---- Array parameters: each element has its own distribution.

    static MRG_FN void fill_with_arrays(const KernelParams &params, const ThreadRange &range)
    {
        constexpr bool HAS_PATHS = !std::is_same_v<decltype(D::fast_paths), const FastPaths<>>;
        if constexpr (D::layout == PRIVATE && HAS_PATHS && !D::is_cheap) {
            fill_deferring<1>(params, range, [&](int64_t element, State state, Item *output) {
                bool is_done = true;
                Reader::template read_validated<Out>(params, element, [&](const D &d) {
                    is_done = try_paths(params, d, state, output, decltype(D::fast_paths){});
                });
                return is_done;
            });
        } else {
            fill_range(params, range, [&](int64_t element, auto use) {
                Reader::template read_validated<Out>(params, element, use);
            });
        }
    }

    static MRG_FN bool try_paths(const KernelParams &, const D &, State, Item *, FastPaths<>)
    {
        return false;
    }

    // Tries the first path that is applicable, and cheap enough to construct for one element.
    template <class Path, class... Rest>
    static MRG_FN bool try_paths(const KernelParams &params, const D &distribution, State state,
                                 Item *output, FastPaths<Path, Rest...>)
    {
        if constexpr (!Path::min_element_count)
            if (const Path path(distribution); path.is_applicable())
                return try_path(params, distribution, path, state, output);
        return try_paths(params, distribution, state, output, FastPaths<Rest...>{});
    }

    // ---- With `rows=`: each element seeks its own words.

    static MRG_FN Value sample_at(const KernelParams &params, const D &distribution, int64_t index)
    {
        if constexpr (D::layout == PRIVATE)
            return sample(params, distribution, seek_word(params, index));
        else {
            const int64_t unit_count = params.words.unit_count;
            const int64_t unit = index < unit_count ? index : index - unit_count;
            RandomBits<D::words> random_bits;
            MRG_UNROLL
            for (int plane = 0; plane < D::words; plane++)
                random_bits.steps[plane] =
                    get_newest_step(seek_word(params, plane * unit_count + unit));
            if constexpr (D::layout == PLANES) return distribution.attempt(random_bits);
            else {
                const Pair<Value> pair = D::sample_standard(random_bits);
                return distribution.rescale(index < unit_count ? pair.first : pair.second);
            }
        }
    }

    static MRG_FN void fill_rows(const KernelParams &params)
    {
        for_each_index(params.output_count, [&](int64_t element) {
            const QuotientAndRemainder position = divide(element, params.full_row_length);
            const int64_t row = params.rows[position.quotient], row_count = params.full_row_count;
            if (row < -row_count || row >= row_count) {
                if (auto *details = report_error(params, REPORT_ROW_INDEX, position.quotient))
                    details->values[0].bits = row, details->values[1].bits = row_count;
                return;
            }
            const int64_t index = (row < 0 ? row + row_count : row) * params.full_row_length.value +
                                  position.remainder;
            Reader::template read_validated<Out>(params, element, [&](const D &d) {
                *get_output(params, element) = to_item(params, d, sample_at(params, d, index));
            });
        });
    }
};

}  // namespace mrg::cuda
