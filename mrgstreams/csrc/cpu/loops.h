// The inner loops of an elementwise distribution. Only they are instantiated per distribution: the
// rest of the executor sees just their LoopTable.
#pragma once

#include <new>
#include <utility>

#include "../plan/elements.h"
#include "lanes.h"

namespace mrg::MRG_TARGET {

constexpr size_t MAX_DISTRIBUTION_BYTES = 1 << 10, MAX_FAST_PATH_BYTES = 1 << 16;

// The arguments of a loop over up to LANES elements. Every array is padded to full groups with
// valid values.
struct LoopArguments {
    int count;
    const void *columns[MRG_MAX_PARAMETERS];  // each parameter's values
    const void *scalar_sampler;               // replaces `columns` if all are scalars
    const uint32_t *x[MAX_WORDS], *y[MAX_WORDS];
    const void *input;
    void *values, *second_values;
    uint32_t mask_one;   // the bit pattern of 1 in a mask
    uint32_t *rejected;  // all ones, or zero
    void *width_hint;    // LANES items of any WidthHint
};

// Returns whether any element was rejected. Arrays of two loops are indexed by whether all
// parameters are scalars.
using Loop = bool(const LoopArguments &args);

// One sampler of a distribution: a fast path, or the distribution itself.
struct Stage {
    int words;
    bool is_vectorizable;
    int64_t min_element_count;
    bool (*construct_scalar)(const LoopArguments &args, void *memory);  // returns is_applicable()
    Loop *attempt[2];
};

struct LoopTable {
    WordLayout layout;
    mrg_type value_type;
    const mrg_type *parameter_types;
    int parameter_count;
    bool is_bounded, never_fails;
    double cost;  // per element, in uniform samples

    const Stage *stages;  // the distribution is last; for PAIRS, it rescales `input`
    int stage_count;
    Loop *pairs[3];      // computes both values of a pair, the first, or the second
    Loop *scaled_pairs;  // computes and rescales both, for scalar parameters
    Loop *narrow[2][2];  // rounds `input` to float16 or bfloat16, within the bounds

    // Returns the index of the first element that violates the constraint, or -1. Extends
    // `value_range` to the bounds of every element.
    int (*check)(const LoopArguments &args, Strictness strict, Bounds<int64_t> &value_range);
    const char *constraint;
};

template <class D, class = std::remove_const_t<decltype(D::parameters)>> struct ParameterColumns;

template <class D, class... T> struct ParameterColumns<D, Parameters<T...>> {
    static constexpr int count = sizeof...(T);
    static constexpr mrg_type types[] = {TYPE_OF<T>..., MRG_BOOL};
    static_assert(count <= MRG_MAX_PARAMETERS);
    using Indices = std::index_sequence_for<T...>;

    const void *columns[count + 1];

    MRG_FN explicit ParameterColumns(const LoopArguments &args) : ParameterColumns(args, Indices{})
    {
    }
    MRG_FN D distribution(int i) const { return distribution(i, Indices{}); }
    MRG_FN bool is_valid(Strictness strict, int i) const { return is_valid(strict, i, Indices{}); }

  private:
    template <size_t... K>
    MRG_FN ParameterColumns(const LoopArguments &args, std::index_sequence<K...>)
        : columns{args.columns[K]...}
    {
    }

    template <size_t... K>
    MRG_FN D distribution([[maybe_unused]] int i, std::index_sequence<K...>) const
    {
        return D(static_cast<const T *>(columns[K])[i]...);
    }

    template <size_t... K>
    MRG_FN bool is_valid(Strictness strict, int i, std::index_sequence<K...>) const
    {
        return D::are_parameters_valid(strict, static_cast<const T *>(columns[K])[i]...);
    }
};

// Provides the sampler S of each element. A small scalar one is copied, so that it stays in
// registers.
template <class D, class S, bool SCALAR> struct SamplerSource : ParameterColumns<D> {
    MRG_FN explicit SamplerSource(const LoopArguments &args) : ParameterColumns<D>(args) {}
    MRG_FN S operator()(int i) const { return S(this->distribution(i)); }
};

template <class D, class S> struct SamplerSource<D, S, true> {
    std::conditional_t<sizeof(S) <= 512, S, const S &> stage;
    MRG_FN explicit SamplerSource(const LoopArguments &args)
        : stage(*static_cast<const S *>(args.scalar_sampler))
    {
    }
    MRG_FN const S &operator()(int) const { return stage; }
};

template <int WORDS, class = std::make_index_sequence<WORDS>> struct RandomBitsSource;

template <int WORDS, size_t... K> struct RandomBitsSource<WORDS, std::index_sequence<K...>> {
    const uint32_t *x[WORDS], *y[WORDS];
    MRG_FN explicit RandomBitsSource(const LoopArguments &args) : x{args.x[K]...}, y{args.y[K]...}
    {
    }
    MRG_FN RandomBits<WORDS> operator()(int i) const { return {{{x[K][i], y[K][i]}...}}; }
};

template <class D> constexpr bool is_mask = std::is_same_v<ValueOf<D>, uint32_t> && !D::is_raw_bits;

template <class D, class S> bool construct_scalar(const LoopArguments &args, void *memory)
{
    static_assert(sizeof(D) <= MAX_DISTRIBUTION_BYTES && sizeof(S) <= MAX_FAST_PATH_BYTES &&
                  S::words <= MAX_WORDS);
    return (new (memory) S(ParameterColumns<D>(args).distribution(0)))->is_applicable();
}

// GCC derives the vectorization factor from the narrowest type in a loop. To request WIDTH lanes, a
// loop increments an array of this type, which nothing reads.
template <int WIDTH>
using WidthHint = std::conditional_t<WIDTH == 4 * VECTOR_WIDTH, uint8_t, uint16_t>;

template <int WIDTH, class Body>
MRG_FN void for_each_interleaved(void *hint_buffer, int count, Body body)
{
    WidthHint<WIDTH> *width_hint = static_cast<WidthHint<WIDTH> *>(hint_buffer);
    MRG_VECTORIZE_WIDTH(WIDTH)
    for (int i = 0; i < count; i++) {
        body(i);
        if constexpr (WIDTH > VECTOR_WIDTH) width_hint[i]++;
    }
}

// Calls body(i) for each lane, padded to full groups. A sampler is a long dependency chain, so
// several vectors are interleaved: twice as many if it USES_FEW_REGISTERS.
template <bool USES_FEW_REGISTERS, class Body>
MRG_FN void for_each_lane(const LoopArguments &args, Body body)
{
    if (USES_FEW_REGISTERS && args.count == LANES)
        for_each_interleaved<2 * GROUP_WIDTH>(args.width_hint, LANES, body);
    else for_each_interleaved<GROUP_WIDTH>(args.width_hint, pad_to_groups(args.count), body);
}

template <class D, class S, bool SCALAR, bool IS_VECTORIZABLE = S::is_vectorizable>
bool attempt_loop(const LoopArguments &args)
{
    SamplerSource<D, S, SCALAR> stage(args);
    const RandomBitsSource<S::words> random_bits(args);
    ValueOf<D> *values = static_cast<ValueOf<D> *>(args.values);
    uint32_t *rejected = args.rejected, any_flag = 0;
    const uint32_t mask_one = args.mask_one;
    const auto attempt = [&](int i) __attribute__((always_inline)) {
        auto trial = SamplerTraits<S>::to_trial(stage(i).attempt(random_bits(i)));
        if constexpr (is_mask<D>) values[i] = -trial.value & mask_one;
        else values[i] = trial.value;
        if constexpr (!SamplerTraits<S>::always_accepts)
            any_flag |= rejected[i] = uint32_t(trial.accepted) - 1;
    };
    if constexpr (!IS_VECTORIZABLE)
        for (int i = 0, count = args.count; i < count; i++) attempt(i);
    else if constexpr (S::is_cheap)
        for_each_interleaved<VECTOR_WIDTH>(args.width_hint, pad_to_vectors(args.count), attempt);
    else for_each_lane<SCALAR && SamplerTraits<S>::always_accepts>(args, attempt);
    return any_flag;
}

// If RESCALED, the parameters are scalars and the outputs are final samples.
template <class D, bool FIRST, bool SECOND, bool RESCALED = false>
bool pairs_loop(const LoopArguments &args)
{
    const SamplerSource<D, D, RESCALED> distribution(args);
    const RandomBitsSource<D::words> random_bits(args);
    auto *first = static_cast<ValueOf<D> *>(args.values),
         *second = static_cast<ValueOf<D> *>(args.second_values);
    for_each_lane<FIRST && SECOND>(args, [&](int i) __attribute__((always_inline)) {
        auto pair = D::sample_standard(random_bits(i));
        if (FIRST) first[i] = RESCALED ? distribution(i).rescale(pair.first) : pair.first;
        if (SECOND) second[i] = RESCALED ? distribution(i).rescale(pair.second) : pair.second;
    });
    return false;
}

template <class D, bool SCALAR> bool rescale_loop(const LoopArguments &args)
{
    const SamplerSource<D, D, SCALAR> distribution(args);
    const auto *standard = static_cast<const ValueOf<D> *>(args.input);
    auto *values = static_cast<ValueOf<D> *>(args.values);
    const int count = pad_to_groups(args.count);
    MRG_IVDEP
    for (int i = 0; i < count; i++) values[i] = distribution(i).rescale(standard[i]);
    return false;
}

template <class D, bool SCALAR, class Half> bool narrow_loop(const LoopArguments &args)
{
    const SamplerSource<D, D, SCALAR> distribution(args);
    const float *singles = static_cast<const float *>(args.input);
    uint16_t *values = static_cast<uint16_t *>(args.values);
    const auto get_ranks = [&](int i) __attribute__((always_inline)) {
        auto bounds = distribution(i).get_bounds();
        return get_ranks_between<Half>(bounds.low, bounds.high);
    };
    RankRange scalar_ranks = get_ranks(0);
    const int count = args.count;
    MRG_IVDEP
    for (int i = 0; i < count; i++)
        values[i] = to_half_within<Half>(singles[i], SCALAR ? scalar_ranks : get_ranks(i));
    return false;
}

template <class D>
int check_loop(const LoopArguments &args, Strictness strict, Bounds<int64_t> &value_range)
{
    const ParameterColumns<D> arguments(args);
    const int count = args.count;
    if constexpr (D::constraint != nullptr) {
        int any_flag = 0;
        for (int i = 0; i < count; i++) any_flag |= !arguments.is_valid(strict, i);
        for (int i = 0; any_flag; i++)
            if (!arguments.is_valid(strict, i)) return i;
    }
    if constexpr (D::is_bounded && std::is_same_v<ValueOf<D>, int64_t>) {
        int64_t low = value_range.low, high = value_range.high;
        for (int i = 0; i < count; i++) {
            auto bounds = arguments.distribution(i).get_bounds();
            low = min(low, bounds.low), high = max(high, bounds.high);
        }
        value_range = {low, high};
    }
    return -1;
}

template <class D, class S, int64_t MIN_ELEMENT_COUNT> constexpr Stage make_stage()
{
    Stage stage = {S::words, S::is_vectorizable, MIN_ELEMENT_COUNT, construct_scalar<D, S>, {}};
    if constexpr (D::layout == PAIRS) {
        stage.attempt[0] = rescale_loop<D, false>, stage.attempt[1] = rescale_loop<D, true>;
    } else {
        stage.attempt[1] = attempt_loop<D, S, true>;
        if constexpr (!MIN_ELEMENT_COUNT) stage.attempt[0] = attempt_loop<D, S, false>;
    }
    return stage;
}

template <class D, class = std::remove_const_t<decltype(D::fast_paths)>> struct Stages;

template <class D, class... S> struct Stages<D, FastPaths<S...>> {
    static constexpr int count = sizeof...(S) + 1;
    static constexpr Stage items[] = {make_stage<D, S, S::min_element_count>()...,
                                      make_stage<D, D, 0>()};
};

template <class D> constexpr LoopTable make_loop_table()
{
    constexpr mrg_type value_type = TYPE_OF<ValueOf<D>>;
    constexpr bool is_fast = D::is_cheap || D::layout != PRIVATE;
    LoopTable loops = {};
    loops.layout = {D::layout, D::words, D::is_raw_bits};
    loops.value_type = value_type;
    loops.parameter_types = ParameterColumns<D>::types;
    loops.parameter_count = ParameterColumns<D>::count;
    loops.is_bounded = D::is_bounded;
    loops.never_fails = SamplerTraits<D>::always_accepts && value_type != MRG_INT64;
    loops.cost = is_fast ? (D::words > 1 ? 2 : 1) : D::words * (D::is_vectorizable ? 3 : 8);
    loops.stages = Stages<D>::items, loops.stage_count = Stages<D>::count;
    loops.constraint = D::constraint;
    if constexpr (D::constraint != nullptr || (D::is_bounded && value_type == MRG_INT64))
        loops.check = check_loop<D>;
    if constexpr (D::layout == PAIRS) {
        loops.pairs[0] = pairs_loop<D, true, true>;
        loops.scaled_pairs = pairs_loop<D, true, true, true>;
        loops.pairs[1] = pairs_loop<D, true, false>, loops.pairs[2] = pairs_loop<D, false, true>;
    }
    if constexpr (D::is_bounded && value_type == MRG_FLOAT32) {
        loops.narrow[0][0] = narrow_loop<D, false, Float16>;
        loops.narrow[0][1] = narrow_loop<D, true, Float16>;
        loops.narrow[1][0] = narrow_loop<D, false, BFloat16>;
        loops.narrow[1][1] = narrow_loop<D, true, BFloat16>;
    }
    return loops;
}

template <class D> constexpr LoopTable LOOP_TABLE = make_loop_table<D>();

}  // namespace mrg::MRG_TARGET
