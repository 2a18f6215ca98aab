// A distribution is a struct that maps random bits to a sample. The CPU and CUDA executors compile
// the same struct.
//
//     template <class Real> struct Exponential : Distribution {
//         static constexpr Parameters<Real> parameters = {{{"scale", NON_NEGATIVE}}};
//         Real scale;
//         MRG_FN Exponential(Real scale) : scale(scale) {}
//         MRG_FN Real attempt(RandomBits<1> random_bits) const
//         {
//             return -log(to_uniform<Real>(random_bits[0])) * scale;
//         }
//     };
//
// The constructor runs once if every parameter is a scalar, and otherwise once per element.
// `attempt` returns a float, a double, an int64_t, or a uint32_t that is 0 or 1; or a Trial of one
// of these if it can reject. It is vectorized over elements, so it should select with ?: and & and
// not branch. GCC 12 does not vectorize a loop that has a const struct as a local variable.
#pragma once

#include "../core/random_bits.h"
#include "../math/elementary.h"

namespace mrg {

// The valid values of a parameter. A bound beyond the range of the parameter's type is clamped to
// that range.
struct Domain {
    double minimum, maximum;
    const char *description;  // completes "scale must ..."; null if even NaN is valid
    // If true, a finite value must also be finite in the output dtype. False for shape parameters.
    bool has_output_units = true;
};

constexpr Domain ANY = {-INFINITY, INFINITY, nullptr};
constexpr Domain NOT_NAN = {-INFINITY, INFINITY, "be a number"};
constexpr Domain FINITE = {-DBL_MAX, DBL_MAX, "be finite"};
constexpr Domain NON_NEGATIVE = {0, DBL_MAX, "be at least 0 and finite"};
constexpr Domain POSITIVE = {0x1p-1074, DBL_MAX, "be positive and finite", false};
constexpr Domain NON_NEGATIVE_SHAPE = {0, DBL_MAX, "be at least 0 and finite", false};
constexpr Domain PROBABILITY = {0, 1, "lie in [0, 1]"};

// The values of `mrg_spec::strict`, which kernel.Strictness describes.
enum Strictness { LENIENT, EXACT, UP_TO_ROUNDING };

constexpr double ROUNDING_TOLERANCE = 1e-5;  // about 100 ulps of a float32 near 1

struct Parameter {
    const char *name;
    Domain domain;
    Domain lenient_domain = domain;  // for symbolic values under Theano's conventions
    int core_ndim = 0;               // trailing axes that belong to one sample and do not broadcast

    constexpr Domain get_domain(Strictness strictness) const
    {
        if (strictness == LENIENT) return lenient_domain;
        if (strictness == EXACT || lenient_domain.minimum == domain.minimum) return domain;
        return {domain.minimum - ROUNDING_TOLERANCE, domain.maximum + ROUNDING_TOLERANCE,
                domain.description};
    }
};

// `Types` are the constructor's parameter types: float, double or int64_t.
template <class... Types> struct Parameters {
    Parameter items[sizeof...(Types) + !sizeof...(Types)];
};

template <class Value> struct Trial {
    Value value;
    bool accepted;
};

constexpr int MAX_ATTEMPTS = 1000;  // per sample; only a faulty distribution reaches it

// Which words element i consumes. Word j of a draw is output j / nstreams of substream j %
// nstreams.
enum Layout {
    // Word i, followed by a private stream that continues from it in long strides. Attempt k reads
    // the k-th group of `words` of these. The state advances by one word per element, regardless of
    // rejections.
    PRIVATE,
    // Words i, i + n, i + 2n and so on, of n elements. There is one attempt.
    PLANES,
    // As PLANES, for n pairs. `sample_standard(random_bits)` returns a Pair, for elements i and i +
    // n, and `rescale(value)` applies each element's parameters.
    PAIRS,
};

template <class Real> struct Pair {
    Real first, second;
};

template <class Number> struct Bounds {
    Number low, high;
};

// Faster routes to a distribution's samples, cheapest first. Each is a FastPath constructed from
// the distribution. Its `attempt` reads a prefix of the first attempt's random bits and returns a
// Trial: either exactly the distribution's sample, or a rejection. Fast paths never change a
// number, so an executor may skip them.
template <class... Types> struct FastPaths {};

// The default traits of any struct that has an `attempt`.
struct Sampler {
    static constexpr int words = 1;                // consumed per attempt
    static constexpr bool is_vectorizable = true;  // false if `attempt` has loops or calls
    static constexpr bool is_cheap = false;        // true if `attempt` costs no more than its steps

    // With scalar parameters, a fast path that returns false is skipped.
    MRG_FN bool is_applicable() const { return true; }
};

struct FastPath : Sampler {
    // If not 0, the fast path is used only with scalar parameters and for at least this many
    // elements. It may then be large and slow to construct, like a lookup table.
    static constexpr int64_t min_element_count = 0;
};

struct Distribution : Sampler {
    static constexpr Layout layout = PRIVATE;
    static constexpr FastPaths<> fast_paths = {};

    // The description of a joint constraint on the parameters, which `are_parameters_valid(strict,
    // parameters...)` tests. `strict` is a Strictness.
    static constexpr const char *constraint = nullptr;

    // Whether `get_bounds()` exists. Real samples stay strictly between the bounds when rounded to
    // 16 bits. Integer samples reach them, so the dtype must represent them; without bounds, each
    // integer sample is checked.
    static constexpr bool is_bounded = false;

    // Whether samples are raw 32-bit values. A narrower dtype truncates one, and a 64-bit dtype
    // takes two.
    static constexpr bool is_raw_bits = false;
};

template <class Result> struct ResultTraits {
    using Value = Result;
    static constexpr bool always_accepts = true;
    static MRG_FN Trial<Value> to_trial(Result result) { return {result, true}; }
};

template <class V> struct ResultTraits<Trial<V>> {
    using Value = V;
    static constexpr bool always_accepts = false;
    static MRG_FN Trial<Value> to_trial(Trial<V> result) { return result; }
};

// The result traits of a distribution or fast path.
template <class D, class = void>
struct SamplerTraits : ResultTraits<decltype(D::sample_standard({}).first)> {};
template <class D>
struct SamplerTraits<D, std::void_t<decltype(&D::attempt)>>
    : ResultTraits<decltype(static_cast<const D *>(nullptr)->attempt({}))> {};

template <class D> using ValueOf = typename SamplerTraits<D>::Value;

}  // namespace mrg
