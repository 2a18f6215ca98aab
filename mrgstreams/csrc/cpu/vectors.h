// The CPU executor of distributions/vectors.h, and the Dirichlet. It draws a block of vectors
// elementwise, and transforms them while they are in cache.
#pragma once

#include "../distributions/vectors.h"
#include "elements.h"

namespace mrg::MRG_TARGET {

// The vectors that are transformed together: eight AVX2 registers of entries.
template <class Real> constexpr int PANEL_WIDTH = 256 / sizeof(Real);

MRG_FN Shape get_batch_shape(const DrawPlan &plan)
{
    return plan.out_shape().take_leading(plan.call.out.ndim - 1);
}
MRG_FN int64_t get_vector_length(const DrawPlan &plan)
{
    return plan.call.size[plan.call.ndim - 1];
}

// Vectors [first, first + count) of the output, in the precision of the computation.
template <class Real> struct Block {
    int64_t first, count, length;
    Real *values;

    MRG_FN int64_t element_count() const { return count * length; }
};

// Draws the elements of `block` from D. `parameter`, if D has one, is aligned with the block.
template <class D>
void draw_block(const DrawPlan &plan, Block<ValueOf<D>> block, const Operand *parameter)
{
    const FillContext context = {plan,
                                 LOOP_TABLE<D>,
                                 parameter,
                                 plan.size().count(),
                                 TYPE_OF<ValueOf<D>>,
                                 reinterpret_cast<char *>(block.values),
                                 block.element_count()};
    const Segments segments(plan, 1);
    for (int64_t done = 0, count; done < block.element_count(); done += count) {
        const int64_t element = block.first * block.length + done;
        const int64_t offset = element % segments.length;
        count = min(block.element_count() - done, segments.length - offset);
        const Span span = {
            segments.get_start(element / segments.length) + offset, count, {done, -1}};
        const Tiling tiling(context, count, 1);
        for (int64_t tile = 0; tile < tiling.tile_count; tile++) {
            if ((tile || done) && !plan.status.should_continue()) return;
            fill_tile(context, tiling, span, tile);
        }
    }
}

// Rounds `values` to the narrower dtype `type`, through float32.
template <class Real> void store_narrowed(int type, char *out, const Real *values, int64_t count)
{
    const auto identity = [](Real value) { return value; };
    if (type == MRG_FLOAT32) return convert<float>(out, values, count, identity);
    for (int64_t offset = 0; offset < count; offset += LANES) {
        float singles[LANES];
        const int run_length = int(min<int64_t>(count - offset, LANES));
        convert<float>(singles, values + offset, run_length, identity);
        store_halves(type, out + 2 * offset, singles, run_length);
    }
}

// Calls fill_block(block) for every block of the output, in parallel.
template <class Real, class FillBlock>
void for_each_block(const DrawPlan &plan, const FillBlock &fill_block)
{
    const int64_t length = get_vector_length(plan), total = get_batch_shape(plan).count();
    // Enough elements to amortize a seek per substream, in full panels if memory allows.
    const int64_t element_count = clamp<int64_t>(128 * plan.substreams.count, 1 << 15, 1 << 21);
    const int64_t multiple = length <= 1 << 15 ? PANEL_WIDTH<Real> : 1;
    const int64_t vectors_per_task = ceil_div(element_count, length * multiple) * multiple;
    const bool in_place = plan.type() == TYPE_OF<Real>;
    parallel_for(plan, ceil_div(total, vectors_per_task), [&](int64_t task) {
        const int64_t first = task * vectors_per_task, count = min(vectors_per_task, total - first);
        char *out = plan.call.out.data + first * length * plan.itemsize();
        const ScratchBuffer buffer(plan.status, in_place ? 0 : count * length * sizeof(Real));
        if (!plan.status.ok()) return;
        Real *values = in_place ? reinterpret_cast<Real *>(out) : buffer.as<Real>();
        fill_block(Block<Real>{first, count, length, values});
        if (!in_place && plan.status.ok()) store_narrowed(plan.type(), out, values, count * length);
    });
}

// Each core axis of the parameter at `index` must have the vector length. A mean may also have
// length 1.
inline bool check_core_shape(const DrawPlan &plan, int index)
{
    const Parameter &parameter = plan.distribution.parameters[index];
    const Shape shape = get_shape(plan.parameter(index));
    const bool may_broadcast = index + 1 < plan.distribution.parameter_count;
    const long long expected = get_vector_length(plan);
    for (int64_t axis = shape.ndim - parameter.core_ndim; axis < shape.ndim; axis++) {
        const int64_t length = shape.lengths[axis];
        if (length == expected || length == MRG_UNKNOWN || expected == MRG_UNKNOWN) continue;
        if (may_broadcast && length == 1) continue;
        return plan.status.fail(Error::VALUE, "%s has shape %s, but must end in %s of length %lld",
                                parameter.name, ShapeText(shape).text,
                                parameter.core_ndim == 1 ? "an axis" : "two axes", expected);
    }
    return true;
}

// `cost` is per element, in uniform samples.
inline bool prepare_vectors(DrawPlan &plan, double cost)
{
    for (int i = plan.distribution.parameter_count - 1; i >= 0; i--) {
        const bool is_rounded =
            plan.call.spec.strict && plan.distribution.parameter_types[i] == MRG_FLOAT32;
        if (!check_core_shape(plan, i) ||
            !check_broadcast(plan.status, plan.distribution.parameters[i], plan.parameter(i),
                             get_batch_shape(plan)) ||
            !check_domain(plan, i,
                          is_rounded ? mrg_type(plan.type()) : plan.distribution.value_type))
            return false;
    }
    const int64_t seek_count = plan.call.rows.data ? get_shape(plan.call.rows).count() : 1;
    plan.word_count = plan.size().count();
    plan.cost = plan.out_shape().count() * cost + 4096.0 * seek_count;
    return check_rows(plan);
}

// Fails if a vector of alpha has no entry of at least MIN_PEAK_CONCENTRATION.
inline bool check_peak_concentrations(const DrawPlan &plan)
{
    mrg_array vectors = plan.parameter(0);
    if (!vectors.data) return true;
    vectors.ndim--;
    const int64_t length = vectors.shape[vectors.ndim], stride = vectors.strides[vectors.ndim];
    int64_t lengths[MRG_MAX_NDIM];
    const Shape batch = get_joint_shape(&vectors, 1, lengths);
    Operand operand;
    operand.align(vectors, batch);
    for (int64_t vector = 0, count = batch.count(); vector < count; vector++) {
        const char *first = operand.locate(vector);
        double peak = 0;
        for (int64_t i = 0; i < length && peak < MIN_PEAK_CONCENTRATION; i++)
            peak = max(peak, read_real(first + i * stride, operand.itemsize));
        if (peak < MIN_PEAK_CONCENTRATION)
            return plan.status.fail(Error::VALUE,
                                    "alpha must have a positive entry (at least %g) in each "
                                    "vector, got one whose maximum is %g",
                                    MIN_PEAK_CONCENTRATION, peak);
    }
    return true;
}

inline bool prepare_dirichlet(DrawPlan &plan)
{
    if (!get_vector_length(plan))
        return plan.status.fail(
            Error::VALUE, "alpha must have at least one class, but its last axis has length 0");
    return prepare_vectors(plan, LOOP_TABLE<DirichletWeight>.cost + 2) &&
           check_peak_concentrations(plan);
}

inline void fill_dirichlet(const DrawPlan &plan)
{
    Operand alpha;
    alpha.align(plan.parameter(0), plan.out_shape());
    for_each_block<double>(plan, [&](Block<double> block) {
        const int64_t element_count = block.element_count(), stride = sizeof(double);
        const ScratchBuffer alpha_buffer(plan.status, element_count * stride);
        if (!alpha_buffer.data) return;
        for (int64_t offset = 0; offset < element_count; offset += 1 << 20)
            gather(alpha, MRG_FLOAT64, block.first * block.length + offset,
                   int(min<int64_t>(element_count - offset, 1 << 20)),
                   alpha_buffer.as<double>() + offset);
        Operand shapes;
        shapes.align({alpha_buffer.as<char>(), stride, 1, &element_count, &stride},
                     {1, &element_count});
        draw_block<DirichletWeight>(plan, block, &shapes);
        if (plan.status.ok()) softmax(block.values, block.count, block.length);
    });
}

template <class... Types> constexpr mrg_type TYPES_OF[] = {TYPE_OF<Types>...};

constexpr DistributionEntry make_dirichlet_entry(const char *name)
{
    return {name,           MRG_FLOAT64, 1, &ALPHA, TYPES_OF<double>, prepare_dirichlet,
            fill_dirichlet, nullptr};
}

}  // namespace mrg::MRG_TARGET
