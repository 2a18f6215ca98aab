// The CPU executor of elementwise distributions. It partitions a draw into independent tiles.
//
// With the draw viewed as a table that has one column per substream, a tile is up to LANES columns
// wide. The tiles in the same columns form a strip.
#pragma once

#include "domains.h"
#include "pool.h"
#include "substreams.h"
#include "tile.h"

namespace mrg::MRG_TARGET {

constexpr int64_t MIN_TASK_UNITS = 1 << 14;  // a smaller task is not worth scheduling

// The partition of `length` consecutive units into tiles.
struct Tiling {
    int log2_leap = 0;
    bool is_stacked = false;
    int64_t columns, strip_count = 1, rows, tile_count = 1;  // `rows` is per tile

    Tiling(const FillContext &context, int64_t length, int64_t min_tile_count)
        : columns(context.plan.substreams.count), rows(length)
    {
        // With few substreams, the lanes are filled by stacking or leapfrogging. Stacked steps
        // depend on each other and keep no state for a retry. Leapfrogging has a higher cost for
        // setup and per word.
        const bool may_stack = context.loops.never_fails || context.loops.layout.layout != PRIVATE;
        const bool uses_leapfrog = may_stack
                                       ? columns < 8 && length >= 1400 * columns / (8 - columns)
                                       : columns <= LANES / 8 && length >= 64 * columns;
        if (uses_leapfrog)
            while (2 * columns <= min<int64_t>(LANES, length / 8)) columns *= 2, log2_leap++;
        else if ((is_stacked = may_stack && columns <= LANES / 2 && length > columns))
            columns = LANES / int(columns) * columns;
        if (length <= LANES) return;
        const int64_t total_rows = ceil_div(length, columns);
        strip_count = ceil_div(min(columns, length), LANES);
        // The limit keeps the pages that adjacent tiles share in cache, and bounds the latency of
        // Ctrl-C.
        const int64_t max_rows = strip_count > 1 ? 256 : 1024;
        rows = ceil_div(total_rows,
                        max(ceil_div(min_tile_count, strip_count), ceil_div(total_rows, max_rows)));
        tile_count = strip_count * ceil_div(total_rows, rows);
    }
};

// Units [first, first + length) of the full draw. `out_offsets` are the output indices of the first
// unit's first and second value, or -1 if that value is not written.
struct Span {
    int64_t first, length, out_offsets[2];
};

inline void fill_tile(const FillContext &context, const Tiling &tiling, const Span &span,
                      int64_t index)
{
    const int64_t column = index ? index % tiling.strip_count * LANES : 0;
    const int64_t first_unit =
        index ? index / tiling.strip_count * tiling.rows * tiling.columns : 0;
    const int64_t end = min(span.length, first_unit + tiling.rows * tiling.columns);
    if (first_unit + column >= end) return;
    const Tile tile = {span.first + first_unit + column,
                       span.first + end,
                       tiling.columns,
                       int(min<int64_t>(tiling.columns - column, LANES)),
                       tiling.log2_leap,
                       {span.out_offsets[0] - span.first, span.out_offsets[1] - span.first},
                       {span.out_offsets[0] >= 0, span.out_offsets[1] >= 0},
                       tiling.is_stacked};
    TileFiller(context, tile).fill();
}

inline void fill_segment(const FillContext &context, const Tiling &tiling, const Segments &segments,
                         int64_t segment, int64_t tile)
{
    const int64_t first = segments.get_start(segment), length = segments.length,
                  offset = segment * length;
    const int64_t units = context.units;
    if (context.loops.layout.layout != PAIRS)
        return fill_tile(context, tiling, {first, length, {offset, -1}}, tile);
    if (!segments.rows) return fill_tile(context, tiling, {0, units, {0, units}}, tile);
    // Elements in the first half of the full draw are first values of pairs, and the rest are
    // second values.
    const int64_t first_half_count = clamp<int64_t>(units - first, 0, length);
    fill_tile(context, tiling, {first, first_half_count, {offset, -1}}, tile);
    fill_tile(context, tiling,
              {first + first_half_count - units,
               length - first_half_count,
               {-1, offset + first_half_count}},
              tile);
}

inline void fill_segments(const FillContext &context, const Segments &segments)
{
    const DrawPlan &plan = context.plan;
    const int64_t length = segments.rows ? segments.length : context.units;
    const int64_t min_task_count = plan.threads > 1 ? 8 * plan.threads : 1;
    const int64_t task_units = int64_t(MIN_TASK_UNITS / context.loops.cost);
    const Tiling tiling(context, length,
                        min(ceil_div(min_task_count, segments.count), length / task_units));
    const int64_t tile_count = segments.count * tiling.tile_count;
    if (tile_count == 1) return fill_segment(context, tiling, segments, 0, 0);
    const int64_t tiles_per_task = max<int64_t>(
        1, min(tile_count / min_task_count, task_units / ceil_div(length, tiling.tile_count)));
    parallel_for(plan, ceil_div(tile_count, tiles_per_task), [&](int64_t task) {
        for (int64_t i = task * tiles_per_task; i < min(tile_count, (task + 1) * tiles_per_task);
             i++)
            fill_segment(context, tiling, segments, i / tiling.tile_count, i % tiling.tile_count);
    });
}

// Writes units [first, first + count) of a distribution without parameters to `out`, on the calling
// thread.
inline void fill_span(const DrawPlan &plan, const LoopTable &loops, int64_t first, int64_t count,
                      void *out)
{
    const FillContext context = {
        plan, loops, nullptr, 0, loops.value_type, static_cast<char *>(out), count};
    const Tiling tiling(context, count, 1);
    for (int64_t tile = 0; tile < tiling.tile_count; tile++)
        fill_tile(context, tiling, {first, count, {0, -1}}, tile);
}

// A small draw from a large state table spends most of its time on the table. If it cannot fail
// partway, it advances each tile's states while they are loaded in the lanes.
inline bool can_fill_and_advance(const DrawPlan &plan, const LoopTable &loops)
{
    return plan.call.spec.source == MRG_ADVANCE && loops.never_fails &&
           loops.layout.layout == PRIVATE && !plan.call.rows.data && plan.cost <= 1 << 17 &&
           get_shape(plan.call.state).count() > 6 * LANES;
}

inline void fill_and_advance(const FillContext &context)
{
    State *table = reinterpret_cast<State *>(context.plan.call.state.data);
    const int64_t columns = context.plan.substreams.count;
    const int64_t steps = context.units / columns, longer_count = context.units % columns;
    for (int64_t column = 0; column < columns; column += LANES) {
        const int width = int(min<int64_t>(columns - column, LANES));
        Tile tile = {column, context.units, columns, width};
        tile.is_written[0] = true;
        const Lanes &lanes = TileFiller(context, tile).fill();
        // If the last row ends within this tile, its lanes need different numbers of steps.
        if (column < longer_count && longer_count < column + width)
            advance(table + column, width, steps * width + longer_count - column);
        else lanes.store(table + column, width);
    }
}

MRG_FN const LoopTable &get_loop_table(const DrawPlan &plan)
{
    return *static_cast<const LoopTable *>(plan.distribution.details);
}

inline bool prepare_elementwise(DrawPlan &plan)
{
    const LoopTable &loops = get_loop_table(plan);
    const int64_t seek_count = plan.call.rows.data ? get_shape(plan.call.rows).count() : 1;
    plan.cost = plan.out_shape().count() * loops.cost + 4096.0 * seek_count;
    plan.fill_advances = can_fill_and_advance(plan, loops);
    return prepare_layout(plan, loops.layout) && check_parameters(plan, loops);
}

inline void fill_elementwise(const DrawPlan &plan)
{
    const LoopTable &loops = get_loop_table(plan);
    Operand operands[MRG_MAX_PARAMETERS];
    for (int i = 0; i < loops.parameter_count; i++)
        operands[i].align(plan.parameter(i), plan.out_shape());
    const int values_per_element = loops.layout.get_values_per_element(plan.type());
    const Segments segments(plan, values_per_element);
    const int64_t units = loops.layout.count_units(plan.size().count() * values_per_element);
    const int type = loops.layout.is_raw_bits && plan.itemsize() >= 4 ? MRG_UINT32 : plan.type();
    const FillContext context = {
        plan, loops, operands, units, type, plan.call.out.data, segments.count * segments.length};
    if (plan.fill_advances) fill_and_advance(context);
    else fill_segments(context, segments);
}

template <class D> constexpr DistributionEntry make_elementwise_entry(const char *name)
{
    return {name,
            TYPE_OF<ValueOf<D>>,
            ParameterColumns<D>::count,
            D::parameters.items,
            ParameterColumns<D>::types,
            prepare_elementwise,
            fill_elementwise,
            &LOOP_TABLE<D>};
}

}  // namespace mrg::MRG_TARGET
