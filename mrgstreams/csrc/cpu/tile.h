// Fills one tile of an elementwise draw: a vectorized first attempt at every element, followed by
// vectorized retries of the rejected ones.
#pragma once

#include "store.h"
#include "workspace.h"

namespace mrg::MRG_TARGET {

// A distribution's loops, with its parameters and output buffer.
struct FillContext {
    const DrawPlan &plan;
    const LoopTable &loops;
    const Operand *operands;
    int64_t units;  // of the full draw
    int type;
    char *out;
    int64_t out_count;

    MRG_FN int itemsize() const { return TYPES[type].itemsize; }
};

// Rows of `width` units, `pitch` apart, from unit `first` of the full draw up to `end`. Each column
// is one substream, sampled every 2^log2_leap steps.
struct Tile {
    int64_t first, end, pitch;
    int width, log2_leap;
    // Adding these to a unit index gives the output index of its first and second value.
    int64_t offsets[2];
    bool is_written[2];
    bool is_stacked;  // whether a row concatenates several steps of all the substreams
};

// The indices of the rejected elements in a row.
struct RejectedLanes {
    uint8_t indices[LANES];
    int count = 0;

    RejectedLanes(const uint32_t *rejected, int length)
    {
        static constexpr auto BITS = [] {
            struct {
                uint32_t items[32];
            } bits = {};
            for (int i = 0; i < 32; i++) bits.items[i] = 1u << i;
            return bits;
        }();
        for (int start = 0; start < length; start += 32) {
            uint32_t mask = 0;
            MRG_KEEP_LOOP
            for (int i = 0; i < 32; i++) mask |= rejected[start + i] & BITS.items[i];
            if (length - start < 32) mask &= (1u << (length - start)) - 1;
            for (; mask; mask &= mask - 1) indices[count++] = uint8_t(start + __builtin_ctz(mask));
        }
    }
};

class TileFiller {
  public:
    TileFiller(const FillContext &context, const Tile &tile)
        : context(context), loops(context.loops), distribution(loops.stages[loops.stage_count - 1]),
          tile(tile), workspace(get_workspace())
    {
        for (int i = 0; i < loops.parameter_count; i++)
            is_scalar &= context.operands[i].is_scalar();
        args.rejected = workspace.rejected;
        args.width_hint = workspace.width_hint;
        args.mask_one = get_mask_one(context.type);
    }

    // Returns the lanes that generate each element's first word, in their state after the last row.
    const Lanes &fill()
    {
        if (is_scalar) construct_scalar(distribution, workspace.scalar_distribution);
        if (loops.layout.layout == PAIRS) return fill_pairs(), workspace.lanes[0];
        const int64_t length = ceil_div(tile.end - tile.first, tile.pitch) * tile.width;
        int64_t unit = tile.first;
        for (const Stage *stage = loops.stages; stage <= &distribution && unit < tile.end; stage++)
            if (stage->attempt[is_scalar] && length >= stage->min_element_count)
                unit = run_stage(*stage, unit);
        return workspace.lanes[0];
    }

  private:
    const FillContext &context;
    const LoopTable &loops;
    const Stage &distribution;
    const Tile &tile;
    Workspace &workspace;
    // Whether the loops write the output's type.
    const bool is_output_type = context.type == loops.value_type ||
                                (loops.value_type == MRG_UINT32 && context.itemsize() == 4);
    LoopArguments args;
    bool is_scalar = true, has_fetched = false;
    int pending_count = 0;

    bool construct_scalar(const Stage &stage, void *memory)
    {
        for (int i = 0; i < loops.parameter_count; i++) {
            gather(context.operands[i], loops.parameter_types[i], 0, 1, workspace.columns[i].bytes);
            args.columns[i] = workspace.columns[i].bytes;
        }
        return stage.construct_scalar(args, memory);
    }

    // A scalar among array parameters is broadcast only for the first row, which is the longest.
    void fetch_parameters(int64_t offset)
    {
        for (int i = 0; !is_scalar && i < loops.parameter_count; i++)
            if (!has_fetched || !context.operands[i].is_scalar())
                args.columns[i] = fetch(context.operands[i], loops.parameter_types[i], offset,
                                        args.count, workspace.columns[i]);
        has_fetched = true;
    }

    void seek(int words, int64_t unit)
    {
        const Substreams from = context.plan.substreams;
        const int width = int(min(tile.is_stacked ? from.count : tile.width, tile.end - unit));
        const bool is_private = loops.layout.layout == PRIVATE;
        for (int k = 0; k < words; k++) {
            Lanes &lanes = workspace.lanes[k];
            if (k && is_private) {
                lanes.jump(0, workspace.lanes[0], 0, pad_to_groups(width), tables.strides[k]);
                continue;
            }
            const int distinct_count = int(min<int64_t>(width, from.count));
            lanes.seek(from, unit + k * context.units, distinct_count);
            lanes.replicate(distinct_count, width, tables.powers);
        }
        for (int k = 0; tile.log2_leap && k < words; k++)
            workspace.lanes[k].start_leapfrogging(width, tile.log2_leap);
    }

    MRG_FN void step(int words, int64_t row)
    {
        for (int k = 0; k < words; k++) {
            Lanes &lanes = workspace.lanes[k];
            if (tile.is_stacked) {
                lanes.stack_steps(int(context.plan.substreams.count), args.count, workspace.x[k],
                                  workspace.y[k]);
                args.x[k] = workspace.x[k], args.y[k] = workspace.y[k];
                continue;
            }
            if (tile.log2_leap) leap(lanes, row);
            else lanes.step(args.count);
            args.x[k] = lanes.x[lanes.newest], args.y[k] = lanes.y[lanes.newest];
        }
    }

    void leap(Lanes &lanes, int64_t row)
    {
        if (row && row % 3 == 0)
            lanes.jump(0, lanes, 0, pad_to_groups(args.count), tables.three_leaps[tile.log2_leap]);
        lanes.rotate_ring();
    }

    // Whether the row from `unit` can write full groups directly to the output. The last group may
    // overrun into the next row, if that is adjacent and therefore written later.
    MRG_FN bool fits_in_place(int64_t unit) const
    {
        return is_output_type &&
               (args.count % GROUP_WIDTH == 0 ||
                (tile.width == tile.pitch && unit + pad_to_groups(args.count) < tile.end));
    }

    // Where a loop should write: `out` if possible, and otherwise the buffer that `store` reads.
    MRG_FN void *get_destination(void *out, int64_t unit) const
    {
        return fits_in_place(unit) ? out : workspace.values.bytes;
    }

    MRG_FN char *get_address(int64_t element) const
    {
        return context.out + element * context.itemsize();
    }

    void store(void *out)
    {
        const void *values = args.values;
        if (values == out) return;
        if (is_output_type) {
            memcpy(out, values, args.count * context.itemsize());
        } else if (loops.value_type == MRG_INT64) {
            const int64_t *integers = static_cast<const int64_t *>(values);
            if (loops.is_bounded ||
                check_all_representable(context.plan.status, context.type, integers, args.count))
                store_integers(context.type, out, integers, args.count);
        } else if (loops.value_type == MRG_UINT32) {
            store_words(context.type, out, static_cast<const uint32_t *>(values), args.count);
        } else if (loops.is_bounded) {
            args.scalar_sampler = workspace.scalar_distribution;
            args.input = values, args.values = out;
            loops.narrow[context.type == MRG_BFLOAT16][is_scalar](args);
        } else {
            store_halves(context.type, out, static_cast<const float *>(values), args.count);
        }
    }

    // Whether the distribution is so much slower than its fast paths that all of them are tried
    // first.
    bool is_slow_fallback() const
    {
        return !distribution.is_vectorizable && loops.layout.layout == PRIVATE;
    }

    // The number of rejections in one row above which the next stage is faster.
    int get_max_rejections(const Stage &stage) const
    {
        if (&stage == &distribution || (&stage + 1 == &distribution && is_slow_fallback()))
            return LANES;
        // A pending element costs a seek, unless it continues on its private stream.
        return loops.layout.layout == PRIVATE ? LANES / 2 : 4;
    }

    // Makes first attempts from `unit` on. Returns the end of the tile, or the unit at which a fast
    // path rejected too many elements.
    int64_t run_stage(const Stage &stage, int64_t unit)
    {
        const bool is_fast_path = &stage != &distribution;
        char *scalar_sampler =
            is_fast_path ? workspace.scalar_fast_path : workspace.scalar_distribution;
        if (is_scalar && is_fast_path && !construct_scalar(stage, scalar_sampler)) return unit;
        seek(stage.words, unit);
        // A local copy, since the compiler must assume that the loops alias any memory.
        const Tile local_tile = tile;
        const int words = stage.words, itemsize = context.itemsize();
        Loop *const attempt = stage.attempt[is_scalar];
        for (int64_t row = 0; unit < local_tile.end; unit += local_tile.pitch, row++) {
            const int count = args.count =
                int(min<int64_t>(local_tile.width, local_tile.end - unit));
            char *const out = context.out + (unit + local_tile.offsets[0]) * itemsize;
            if (!is_scalar) fetch_parameters(unit + local_tile.offsets[0]);
            args.scalar_sampler = scalar_sampler, args.values = get_destination(out, unit);
            step(words, row);
            if (!attempt(args)) {
                if (args.values != out) store(out);
                continue;
            }
            const RejectedLanes rejections(workspace.rejected, count);
            if (rejections.count > get_max_rejections(stage)) break;
            clear_rejected(rejections);
            store(out);
            if (pending_count + rejections.count > LANES) resolve_pending(stage);
            for (int i = 0; i < rejections.count; i++) enqueue(unit, rejections.indices[i]);
        }
        resolve_pending(stage);
        return unit;
    }

    // Zeroes rejected integers, which are arbitrary and must not fail the dtype's range check.
    void clear_rejected(const RejectedLanes &rejections)
    {
        for (int i = 0; loops.value_type == MRG_INT64 && i < rejections.count; i++)
            static_cast<int64_t *>(args.values)[rejections.indices[i]] = 0;
    }

    void enqueue(int64_t row_start, int lane)
    {
        const int64_t unit = row_start + lane;
        workspace.pending_states.set(pending_count,
                                     tile.log2_leap || tile.is_stacked
                                         ? get_state_at(context.plan.substreams, unit)
                                         : workspace.lanes[0].get_current(lane));
        workspace.pending_units[pending_count++] = unit;
    }

    void prepare_pending_bits(int words, bool is_first_attempt)
    {
        Lanes &states = workspace.pending_states;
        const int padded = pad_to_groups(pending_count);
        if (!is_first_attempt)
            states.jump(0, states, 0, padded, tables.strides[distribution.words]);
        args.x[0] = states.x[0], args.y[0] = states.y[0];
        for (int k = 1; k < words; k++) {
            uint32_t *x = workspace.x[k], *y = workspace.y[k];
            args.x[k] = x, args.y[k] = y;
            if (loops.layout.layout == PRIVATE) {
                VectorJumpRows stride(tables.strides[k], 0);
                MRG_IVDEP
                for (int i = 0; i < padded; i++) {
                    Step step = stride(states.get(i));
                    x[i] = step.x, y[i] = step.y;
                }
                continue;
            }
            for (int i = 0; i < padded; i++) {
                const State state =
                    i < pending_count ? get_state_at(context.plan.substreams,
                                                     workspace.pending_units[i] + k * context.units)
                                      : states.get(0);
                x[i] = state.x[0], y[i] = state.y[0];
            }
        }
    }

    void fetch_pending_parameters()
    {
        for (int k = 0; k < loops.parameter_count; k++) {
            const mrg_type type = loops.parameter_types[k];
            gather_scattered(context.operands[k], type, workspace.pending_units, tile.offsets[0],
                             pending_count, workspace.columns[k]);
            args.columns[k] = workspace.columns[k].bytes;
        }
    }

    template <class Item> void scatter(const ValueBuffer &values)
    {
        Item *out = reinterpret_cast<Item *>(context.out);
        for (int i = 0; i < pending_count; i++)
            memcpy(out + (workspace.pending_units[i] + tile.offsets[0]),
                   values.bytes + i * sizeof(Item), sizeof(Item));
    }

    // Attempts the pending elements with `stage`, stores the results, and keeps the rejected ones
    // pending.
    void attempt_pending(const Stage &stage, bool is_first_attempt)
    {
        const bool uses_scalar = is_scalar && &stage == &distribution;
        prepare_pending_bits(stage.words, is_first_attempt);
        if (!uses_scalar) fetch_pending_parameters();
        args.count = pending_count;
        args.scalar_sampler = workspace.scalar_distribution;
        args.values = workspace.values.bytes;
        const bool has_rejections = stage.attempt[uses_scalar](args);
        const RejectedLanes rejections(workspace.rejected, has_rejections ? pending_count : 0);
        clear_rejected(rejections);
        ValueBuffer &converted = is_output_type ? workspace.values : workspace.scratch_values;
        store(converted.bytes);
        switch (context.itemsize()) {
        case 1: scatter<uint8_t>(converted); break;
        case 2: scatter<uint16_t>(converted); break;
        case 4: scatter<uint32_t>(converted); break;
        default: scatter<uint64_t>(converted);
        }
        for (pending_count = 0; pending_count < rejections.count; pending_count++) {
            const int index = rejections.indices[pending_count];
            workspace.pending_units[pending_count] = workspace.pending_units[index];
            workspace.pending_states.set(pending_count, workspace.pending_states.get(index));
        }
    }

    // Samples every element that `tried_stage` has left pending.
    void resolve_pending(const Stage &tried_stage)
    {
        for (const Stage *stage = loops.stages;
             is_slow_fallback() && stage < &distribution && pending_count; stage++)
            if (stage != &tried_stage && !stage->min_element_count) attempt_pending(*stage, true);
        for (int attempt = &tried_stage == &distribution; pending_count && attempt < MAX_ATTEMPTS;
             attempt++)
            attempt_pending(distribution, !attempt);
        if (pending_count)
            context.plan.status.fail(
                Error::VALUE,
                "%s rejected all %d attempts at a sample; use less extreme parameters",
                context.plan.distribution.name, MAX_ATTEMPTS);
        pending_count = 0;
    }

    void fill_pairs()
    {
        Loop *compute_pairs = loops.pairs[!tile.is_written[1] ? 1 : !tile.is_written[0] ? 2 : 0];
        const ValueBuffer *standard[] = {&workspace.scratch_values, &workspace.second_values};
        const bool writes_both = is_scalar && tile.is_written[0] && tile.is_written[1];
        seek(distribution.words, tile.first);
        for (int64_t unit = tile.first, row = 0; unit < tile.end; unit += tile.pitch, row++) {
            const int count = args.count = int(min<int64_t>(tile.width, tile.end - unit));
            step(distribution.words, row);
            args.scalar_sampler = workspace.scalar_distribution;
            const int64_t second = unit + tile.offsets[1];
            if (writes_both && fits_in_place(unit) && second + count <= context.out_count) {
                args.values = get_address(unit + tile.offsets[0]);
                args.second_values = get_address(second);
                loops.scaled_pairs(args);
                continue;
            }
            args.values = workspace.scratch_values.bytes;
            args.second_values = workspace.second_values.bytes;
            compute_pairs(args);
            for (int half = 0; half < 2; half++) {
                const int64_t offset = unit + tile.offsets[half];
                // If the size is odd, the last pair has no second element.
                args.count = int(min<int64_t>(count, context.out_count - offset));
                if (!tile.is_written[half] || args.count <= 0) continue;
                fetch_parameters(offset);
                args.input = standard[half]->bytes;
                args.values = get_destination(get_address(offset), unit);
                distribution.attempt[is_scalar](args);
                store(get_address(offset));
            }
        }
    }
};

}  // namespace mrg::MRG_TARGET
