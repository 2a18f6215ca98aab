#include "launcher.h"

#include "../core/hash.h"
#include "../core/tables.h"
#include "../cpu/execute.h"

namespace mrg::cuda {

// A seek costs about as much as 12 uniforms. Longer runs would balance the load less evenly.
constexpr int64_t MAX_STEPS_PER_THREAD = 256, MAX_THREAD_COUNT = 1 << 28;
// One thread builds a table, so it pays only if every thread of the device has this much to do.
constexpr int64_t MIN_STEPS_FOR_TABLE = 64;
constexpr int64_t MIN_CLASSES_PER_BLOCK = 256;  // for `choose_one_class`

static Divisor create_divisor(int64_t value)
{
    const uint64_t divisor = max<int64_t>(value, 1);
    const int shift = divisor > 1 ? 64 - __builtin_clzll(divisor - 1) : 0;
    const __uint128_t power = __uint128_t(1) << (63 + shift);
    return {value, uint64_t((power + divisor - 1) / divisor), shift};
}

// Queues kernels until one fails.
class KernelQueue {
  public:
    const LaunchContext &context;
    Result result = 0;

    KernelQueue(const LaunchContext &context, KernelParams &params)
        : context(context), params(params)
    {
    }

    void launch(Kernel kernel, int64_t thread_count, int block_threads = BLOCK_THREADS)
    {
        void *arguments[] = {&params};
        if (result || !thread_count) return;
        result = driver.cuLaunchKernel(context.module->functions[int(kernel)],
                                       unsigned(ceil_div(thread_count, block_threads)), 1, 1,
                                       block_threads, 1, 1, 0, context.stream, arguments, nullptr);
    }

    // For a kernel that calls `for_each_index`.
    void launch_over_indices(Kernel kernel, int64_t count)
    {
        launch(kernel, min(count, 8 * context.device.resident_thread_count));
    }

    // For a kernel whose threads each take a ThreadRange.
    void launch_over_units(Kernel kernel)
    {
        WordSource &words = params.words;
        const int64_t count = words.unit_count, substream_count = words.substream_count.value;
        const int64_t steps = max(
            min(ceil_div(2 * count, context.device.resident_thread_count), MAX_STEPS_PER_THREAD),
            ceil_div(count, MAX_THREAD_COUNT));
        words.steps_per_thread = uint32_t(steps);
        launch(kernel, min(count, ceil_div(count, steps * substream_count) * substream_count));
    }

    void clear(void *address, int64_t bytes)
    {
        if (!result && bytes) result = driver.cuMemsetD8Async(address, 0, bytes, context.stream);
    }

  private:
    KernelParams &params;
};

Launch::Launch(const DeviceCall &call, Status &status)
    : device_call(call), plan(make_plan(call.call, status)),
      traits(get_traits(int(call.call.spec.distribution)))
{
    memset(&params, 0, offsetof(KernelParams, axes));
    module_key = {uint8_t(plan.call.spec.distribution), uint8_t(plan.type())};
    if (call.rows) module_key.flags |= ModuleKey::HAS_ROWS;
}

// ---- Preparation.

int64_t Launch::reserve_workspace(int64_t count, int64_t itemsize)
{
    constexpr int64_t MAX_BYTES = int64_t(1) << 60;  // which no allocation reaches
    const int64_t offset = workspace_bytes;
    workspace_bytes += (min(count, MAX_BYTES / itemsize) * itemsize + 15) / 16 * 16;
    return offset;
}

mrg_array Launch::view_parameter(int index) const
{
    const DeviceParameter &parameter = device_call.parameters[index];
    const mrg_array &host = plan.parameter(index);
    return {const_cast<char *>(parameter.data), TYPES[parameter.type].itemsize, host.ndim,
            host.shape, parameter.strides};
}

bool Launch::set_operand(int index, const mrg_array &array, Shape output_shape, int core_ndim)
{
    Operand aligned;
    aligned.align(array, output_shape, core_ndim);
    if (axis_count + aligned.ndim - 1 > MRG_AXIS_CAPACITY)
        return plan.status.fail(Error::VALUE,
                                "the parameters broadcast along more than %d separate axes, which "
                                "is the limit on a GPU; pass them as contiguous arrays",
                                MRG_AXIS_CAPACITY);
    params.operands[index] = {array.data, 0, aligned.strides[0], axis_count, aligned.ndim - 1};
    for (int axis = aligned.ndim - 1; axis; axis--)
        params.axes[axis_count++] = {create_divisor(aligned.lengths[axis]), aligned.strides[axis]};
    if (aligned.ndim > 1) module_key.flags |= ModuleKey::HAS_INNER_AXES;
    return true;
}

bool Launch::set_parameter(int index, Shape output_shape, int core_ndim)
{
    const mrg_array &host = plan.parameter(index);
    if (device_call.parameters[index].data) {
        can_fail |= !host.data;
        module_key.operand_types[index] = uint8_t(device_call.parameters[index].type);
        return set_operand(index, view_parameter(index), output_shape, core_ndim);
    }
    params.operands[index].bits = plan.distribution.parameter_types[index] == MRG_INT64
                                      ? uint64_t(plan.get_integer_parameter(index))
                                      : to_bits(read_real(host.data, int(host.itemsize)));
    return true;
}

bool Launch::prepare()
{
    if (!check_size(plan.status, plan.size()) || !prepare_draw(plan)) return false;
    if (!has_kernels()) return true;
    params.spec = plan.call.spec, params.output_count = plan.out_shape().count();
    params.words.unit_count = plan.word_count;
    if (!prepare_state()) return false;
    if (traits.family == Family::ELEMENTWISE)
        return prepare_elements(int(plan.call.parameter_count));
    // Whatever the operands are, to halve the number of modules.
    if (traits.family != Family::SHUFFLE) module_key.flags |= ModuleKey::HAS_INNER_AXES;
    return traits.family == Family::VECTORS       ? prepare_vectors()
           : traits.family == Family::CATEGORICAL ? prepare_categorical()
                                                  : prepare_shuffle();
}

bool Launch::prepare_state()
{
    const mrg_spec &spec = plan.call.spec;
    const bool is_table = spec.source == MRG_ADVANCE || spec.source == MRG_PEEK;
    const int64_t length = get_shape(plan.call.state).count(), row_count = length / 6;
    const bool is_well_formed =
        spec.source == MRG_SEED
            ? length == 4
            : length % 6 == 0 && row_count && row_count <= (is_table ? MRG_MAX_NSTREAMS : 1);
    if (!is_well_formed)
        return plan.status.fail(Error::VALUE, "a state of shape %s does not suit this draw",
                                ShapeText(get_shape(plan.call.state)).text);

    WordSource &words = params.words;
    words.substream_count =
        create_divisor(min(is_table ? row_count : spec.nstreams, plan.word_count));
    memcpy(words.strides, tables.strides, sizeof words.strides);
    if (is_table) words.substreams = device_call.state;
    else if (device_call.state) words.device_start = device_call.state;
    else if (spec.source != MRG_SEED) memcpy(&words.start, plan.call.state.data, sizeof(State));
    else {
        uint64_t seed[2];
        memcpy(seed, plan.call.state.data, sizeof seed);
        words.start = hash_seed(seed[0], seed[1]);
    }
    if (words.device_start && spec.source == MRG_SEED)
        seed_offset = reserve_workspace(1, sizeof(State));
    return true;
}

bool Launch::prepare_elements(int parameter_count)
{
    const WordLayout &layout = traits.layout;
    const int values_per_element = layout.get_values_per_element(plan.type());
    params.output_count *= values_per_element;
    params.words.unit_count = layout.count_units(plan.size().count() * values_per_element);
    if ((params.rows = device_call.rows)) {
        params.full_row_count = plan.call.size[0];
        params.full_row_length =
            create_divisor(plan.size().drop_leading(1).count() * values_per_element);
        can_fail |= !plan.call.rows.data;
    }

    int array_count = 0;
    for (int i = 0; i < parameter_count; i++) {
        if (!set_parameter(i, plan.out_shape())) return false;
        array_count += !!device_call.parameters[i].data;
    }
    // The host does not validate so many combinations of values ahead of a draw.
    can_fail |= array_count > 1 && params.output_count > 1 << 24;
    can_fail |= traits.is_unbounded_count && plan.type() != MRG_INT64;
    if (traits.table_bytes && !array_count && !params.rows && params.output_count >= 1 << 14)
        main_offset = reserve_workspace(1, traits.table_bytes);
    return true;
}

bool Launch::prepare_vectors()
{
    const Shape batch = plan.out_shape().take_leading(plan.call.out.ndim - 1);
    params.row_count = create_divisor(batch.count());
    params.row_length = create_divisor(plan.call.size[plan.call.ndim - 1]);
    main_offset = reserve_workspace(params.output_count, sizeof(double));
    if (!prepare_elements(1)) return false;
    if (plan.call.parameter_count == 1) return true;
    const mrg_array factor = view_parameter(1);
    memcpy(params.core_strides, factor.strides + factor.ndim - 2, sizeof params.core_strides);
    return set_parameter(1, batch, 2);
}

bool Launch::prepare_categorical()
{
    shape = get_categorical_shape(plan);
    const bool is_multinomial = get_categorical_rule(plan).output_kind == COUNTS;
    const Shape batch = plan.size().take_leading(plan.call.spec.batch_ndim);
    const mrg_array weights = view_parameter(0);

    // A row that broadcasting repeats is summed once.
    int64_t lengths[MRG_MAX_NDIM], strides[MRG_MAX_NDIM], distinct_count = 1;
    const Shape distinct = {weights.ndim - 1, lengths};
    for (int64_t axis = distinct.ndim; axis--; distinct_count *= lengths[axis])
        lengths[axis] = weights.strides[axis] ? weights.shape[axis] : 1,
        strides[axis] = distinct_count;
    if (!set_parameter(0, distinct, 1) || (is_multinomial && !set_parameter(1, batch)) ||
        !set_operand(2, {nullptr, 1, distinct.ndim, lengths, strides}, batch))
        return false;

    params.row_count = create_divisor(shape.row_count);
    params.row_length = create_divisor(shape.choice_count);
    params.class_count = shape.class_count, params.distinct_row_count = distinct_count;
    params.core_strides[0] = weights.strides[weights.ndim - 1];
    can_fail = true;
    is_one_choice = plan.word_count == shape.row_count && distinct_count == shape.row_count &&
                    shape.class_count >= MIN_CLASSES_PER_BLOCK && shape.row_count <= INT32_MAX &&
                    !(is_multinomial && device_call.parameters[1].data);
    if (is_one_choice) return true;
    main_offset = reserve_workspace(distinct_count * shape.class_count, sizeof(double));
    if (is_multinomial)
        second_offset = reserve_workspace(params.output_count, sizeof *params.counts);
    return true;
}

bool Launch::prepare_shuffle()
{
    shape = get_shuffle_shape(plan);
    if (shape.choice_count >= UINT32_MAX)
        return plan.status.fail(Error::VALUE,
                                "a GPU shuffles at most 2**32 - 2 items in a row, got %lld; pass "
                                "target='cpu'",
                                (long long)shape.choice_count);
    const bool is_sample = plan.distribution.parameter_count;
    params.words.unit_count = params.output_count;
    params.row_length = create_divisor(shape.choice_count), params.class_count = shape.class_count;
    params.lists_per_row = is_sample ? next_power_of_two(shape.choice_count) : shape.choice_count;
    main_offset = reserve_workspace(
        params.output_count, is_sample ? sizeof(SwapNode<int64_t>) : sizeof(SwapNode<uint32_t>));
    second_offset = reserve_workspace(shape.row_count * params.lists_per_row, sizeof(uint32_t));
    return true;
}

// ---- Queueing.

void Launch::enqueue_elements(KernelQueue &queue)
{
    if (params.rows) queue.launch_over_indices(Kernel::fill_elements, params.output_count);
    else queue.launch_over_units(Kernel::fill_elements);
}

void Launch::enqueue_vectors(KernelQueue &queue)
{
    params.output = params.workspace;
    enqueue_elements(queue);
    params.output = queue.context.output;
    if (plan.call.parameter_count == 1)
        queue.launch_over_indices(Kernel::normalize_vectors, params.row_count.value);
    queue.launch_over_indices(Kernel::finish_vectors, params.output_count);
}

void Launch::enqueue_categorical(KernelQueue &queue)
{
    const int64_t resident_thread_count = queue.context.device.resident_thread_count;
    if (is_one_choice) {
        const bool has_few_long_rows =
            shape.row_count * MAX_BLOCK_THREADS <= resident_thread_count &&
            shape.class_count >= 4 * MAX_BLOCK_THREADS;
        const int block_threads = has_few_long_rows ? MAX_BLOCK_THREADS : BLOCK_THREADS;
        return queue.launch(Kernel::choose_one_class, shape.row_count * block_threads,
                            block_threads);
    }
    // One lane of each row sums it, so if rows can fill the device, none gets more than a warp.
    const bool has_many_rows = params.distinct_row_count * BLOCK_THREADS > resident_thread_count;
    params.lanes_per_row = int(
        min<int64_t>(next_power_of_two(ceil_div(shape.class_count, TILE_WEIGHTS / BLOCK_THREADS)),
                     has_many_rows ? WARP_THREADS : BLOCK_THREADS));
    queue.launch(Kernel::accumulate_weights, params.distinct_row_count * params.lanes_per_row);
    if (second_offset < 0) return queue.launch_over_units(Kernel::choose_classes);

    params.counts = reinterpret_cast<unsigned long long *>(queue.context.workspace + second_offset);
    queue.clear(params.counts, params.output_count * sizeof *params.counts);
    queue.launch_over_units(Kernel::choose_classes);
    if (shape.has_binomial_rows)
        queue.launch_over_indices(Kernel::draw_conditional_binomials, shape.row_count);
    queue.launch_over_indices(Kernel::store_counts, params.output_count);
}

Result Launch::enqueue(const LaunchContext &context)
{
    const ContextScope scope(context.device.context);
    KernelQueue queue(context, params);
    if (!has_kernels()) {  // the counts of no trials
        queue.clear(context.output, plan.out_shape().count() * plan.itemsize());
        return queue.result;
    }
    params.words.tables = context.device.tables;
    params.report = context.report, params.error_flag = context.error_flag;
    if (seed_offset >= 0) {
        params.output = context.workspace + seed_offset;
        queue.launch(Kernel::hash_device_seed, 1, 1);
        params.words.device_start = static_cast<const State *>(params.output);
    }
    params.output = context.output;
    if (main_offset >= 0) params.workspace = context.workspace + main_offset;

    if (traits.family == Family::ELEMENTWISE) {
        if (params.output_count < MIN_STEPS_FOR_TABLE * context.device.resident_thread_count)
            params.workspace = nullptr;
        if (params.workspace) queue.launch(Kernel::build_table, 1, 1);
        enqueue_elements(queue);
    } else if (traits.family == Family::VECTORS) {
        enqueue_vectors(queue);
    } else if (traits.family == Family::CATEGORICAL) {
        enqueue_categorical(queue);
    } else {
        params.list_heads = reinterpret_cast<uint32_t *>(context.workspace + second_offset);
        queue.clear(params.list_heads, workspace_bytes - second_offset);
        queue.launch_over_units(Kernel::link_swaps);
        queue.launch_over_indices(Kernel::resolve_swaps, params.output_count);
    }

    if (plan.call.spec.source == MRG_ADVANCE) {
        params.output = device_call.state, params.output_count = plan.word_count;
        queue.launch(Kernel::advance_substreams, params.words.substream_count.value);
    }
    return queue.result;
}

Result enqueue_take(const LaunchContext &context, const int64_t *indices, int64_t count,
                    int64_t item_length)
{
    KernelParams params = {};
    params.output = context.output, params.output_count = count * item_length;
    params.workspace = context.workspace, params.rows = indices;
    params.row_length = create_divisor(item_length);
    const ContextScope scope(context.device.context);
    KernelQueue queue(context, params);
    queue.launch_over_indices(Kernel::take_items, params.output_count);
    return queue.result;
}

Result wait_for_report(Stream stream, const ErrorReport *report, Status &status)
{
    ErrorReport copy;
    Result result = driver.cuMemcpyDtoHAsync_v2(&copy, report, sizeof copy, stream);
    if (!result && !(result = driver.cuStreamSynchronize(stream))) read_report(copy, status);
    return result;
}

}  // namespace mrg::cuda
