// Reading and validating parameters. Their dtypes are compile-time constants.
#pragma once

#include "device.h"

namespace mrg::cuda {

struct ByValue;

template <int INDEX, class First, class... Rest> struct TypeAt : TypeAt<INDEX - 1, Rest...> {};
template <class First, class... Rest> struct TypeAt<0, First, Rest...> {
    using Type = First;
};

template <int INDEX> using OperandType = typename TypeAt<INDEX, MRG_OPERAND_TYPES>::Type;
template <int INDEX> constexpr bool IS_BY_VALUE = std::is_same_v<OperandType<INDEX>, ByValue>;

// The offset in operand `index` of the value for an element of the output.
MRG_FN int64_t get_offset(const KernelParams &params, int index, int64_t element)
{
    const KernelOperand &operand = params.operands[index];
    int64_t offset = 0;
#pragma unroll 1
    for (int i = 0; MRG_AXIS_CAPACITY > 1 && i < operand.inner_axis_count; i++) {
        const Axis &axis = params.axes[operand.first_axis + i];
        const auto [outer, inner] = divide(element, axis.length);
        offset += inner * axis.stride, element = outer;
    }
    return offset + element * operand.outer_stride;
}

MRG_FN const char *get_address(const KernelParams &params, int index, int64_t element)
{
    return params.operands[index].data + get_offset(params, index, element);
}

// Converts as NumPy's astype does.
template <class T, int INDEX> MRG_FN T load_value(const char *address)
{
    using Type = OperandType<INDEX>;
    return T(decode<Type>(*reinterpret_cast<const Storage<Type> *>(address)));
}

template <class T, int INDEX> MRG_FN T read_operand(const KernelParams &params, int64_t element)
{
    if constexpr (!IS_BY_VALUE<INDEX>)
        return load_value<T, INDEX>(get_address(params, INDEX, element));
    else if constexpr (IS_REAL<T>) return T(from_bits<double>(params.operands[INDEX].bits));
    else return T(params.operands[INDEX].bits);
}

// The branches that validate a value keep the compiler from starting the next loads early. So each
// element prefetches that of a few steps later.
template <int INDEX> MRG_FN void prefetch_operand(const KernelParams &params, int64_t element)
{
#ifdef __CUDACC__
    if constexpr (!IS_BY_VALUE<INDEX> && MRG_AXIS_CAPACITY == 1 && !MRG_HAS_ROWS) {
        const int64_t ahead = element + 4 * params.words.substream_count.value;
        const char *address = get_address(params, INDEX, min(ahead, params.output_count - 1));
        asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
    }
#endif
}

// The value as a CPU call would hold it, so that the message shows the same digits.
template <class T, int INDEX>
MRG_FN ReportedValue get_reported_value(const KernelParams &params, int64_t element)
{
    using Type = OperandType<INDEX>;
    if constexpr (!IS_REAL<T>) return {uint64_t(read_operand<T, INDEX>(params, element)), 8};
    else if constexpr (IS_HALF<Type> || std::is_same_v<Type, float>)
        return {to_bits(read_operand<float, INDEX>(params, element)), 4};
    else return {to_bits(read_operand<double, INDEX>(params, element)), 8};
}

// The device's side of `check_domain`. `max_finite` replaces DBL_MAX in the bounds.
template <class T> MRG_FN bool is_within(T value, double minimum, double maximum, double max_finite)
{
    if constexpr (IS_REAL<T>)
        return value >= (minimum == -DBL_MAX ? -max_finite : minimum) &&
               value <= (maximum == DBL_MAX ? max_finite : maximum);
    else
        return (minimum <= -0x1p63 || value >= -T(floor(-minimum))) &&
               (maximum >= 0x1p63 || value <= T(floor(maximum)));
}

template <int... INDICES> struct Indices {};
template <int COUNT, int... INDICES>
struct MakeIndices : MakeIndices<COUNT - 1, COUNT - 1, INDICES...> {};
template <int... INDICES> struct MakeIndices<0, INDICES...> {
    using Type = Indices<INDICES...>;
};

template <class... Types>
typename MakeIndices<sizeof...(Types)>::Type get_indices(const Parameters<Types...> &);

// Constructs the distribution D of each element from the operands.
template <class D, class = std::remove_const_t<decltype(D::parameters)>,
          class = decltype(get_indices(D::parameters))>
class ParameterReader;

template <class D, class... Types, int... INDICES>
class ParameterReader<D, Parameters<Types...>, Indices<INDICES...>> {
  public:
    static_assert(sizeof...(Types) <= MAX_DEVICE_PARAMETERS);
    static constexpr bool HAS_ARRAYS = (!IS_BY_VALUE<INDICES> || ...);

    static MRG_FN D read(const KernelParams &params, [[maybe_unused]] int64_t element)
    {
        return D(read_operand<Types, INDICES>(params, element)...);
    }

    // Calls use(distribution), or reports an error if the CPU would raise one for the parameters.
    template <class Out, class Use>
    static MRG_FN void read_validated(const KernelParams &params, int64_t element, Use use)
    {
        (prefetch_operand<INDICES>(params, element), ...);
        [&](Types... values) {
            if (!HAS_ARRAYS || are_valid<Out>(Strictness(params.spec.strict), values...))
                use(D(values...));
            else report_parameters(params, element);
        }(read_operand<Types, INDICES>(params, element)...);
    }

  private:
    template <class Out> static MRG_FN bool are_valid(Strictness strictness, Types... values)
    {
        // The other two domains contain the exact one, so most values need only the first test.
        if (!(is_in_domain<Out, EXACT, INDICES>(values) && ...) &&
            !(strictness == LENIENT && (is_in_domain<Out, LENIENT, INDICES>(values) && ...)) &&
            !(strictness == UP_TO_ROUNDING &&
              (is_in_domain<Out, UP_TO_ROUNDING, INDICES>(values) && ...)))
            return false;
        if constexpr (D::constraint != nullptr)
            if (!D::are_parameters_valid(strictness, values...)) return false;
        if constexpr (D::is_bounded && std::is_same_v<ValueOf<D>, int64_t>) {
            const auto bounds = D(values...).get_bounds();
            return is_representable<Out>(bounds.low) && is_representable<Out>(bounds.high);
        } else return true;
    }

    template <class Out, Strictness STRICTNESS, int INDEX, class T>
    static MRG_FN bool is_in_domain(T value)
    {
        constexpr Parameter PARAMETER = D::parameters.items[INDEX];
        constexpr Domain RANGE = PARAMETER.get_domain(STRICTNESS);
        constexpr bool MUST_FIT_OUTPUT = STRICTNESS != LENIENT && IS_HALF<Out> &&
                                         std::is_same_v<ValueOf<D>, float> &&
                                         PARAMETER.domain.has_output_units;
        return !RANGE.description ||
               is_within(value, RANGE.minimum, RANGE.maximum,
                         get_max_finite<std::conditional_t<MUST_FIT_OUTPUT, Out, T>>());
    }

    MRG_COLD void report_parameters(const KernelParams &params, int64_t element)
    {
        if ([[maybe_unused]] auto *details = report_error(params, REPORT_PARAMETERS, element))
            ((details->values[INDICES] = get_reported_value<Types, INDICES>(params, element)), ...);
    }
};

}  // namespace mrg::cuda
