#include "execute.h"

#include "../core/hash.h"
#include "platform.h"
#include "pool.h"

namespace mrg {

Settings settings;

constexpr double MIN_COST_PER_THREAD = 1 << 17;  // in uniform samples; about the cost of a wake-up

static bool is_table(const mrg_spec &spec)
{
    return spec.source == MRG_ADVANCE || spec.source == MRG_PEEK;
}

static bool prepare_state(DrawPlan &plan)
{
    const mrg_spec &spec = plan.call.spec;
    const Shape shape = get_shape(plan.call.state);
    const int64_t count = shape.count(), rows = count / 6;
    // Substreams beyond the last word of the draw are unused.
    plan.substreams.count = min(is_table(spec) ? rows : spec.nstreams, plan.word_count);
    if (spec.source == MRG_SEED)
        return count == 4 || plan.status.fail(Error::VALUE, "seed must be two integers, got %lld",
                                              (long long)count / 2);
    if (!shape.ndim || shape.lengths[shape.ndim - 1] != 6 || rows < 1 ||
        rows > (is_table(spec) ? MRG_MAX_NSTREAMS : 1))
        return plan.status.fail(
            Error::VALUE, "state must be an int32 array of 1 to 2**24 rows of 6, got shape %s",
            ShapeText(shape).text);
    const State *states = reinterpret_cast<const State *>(plan.call.state.data);
    const int64_t invalid_row =
        settings.backend->find_invalid(states, is_table(spec) ? plan.substreams.count : 1);
    return invalid_row < 0 ||
           plan.status.fail(
               Error::VALUE,
               "row %lld of the state is invalid: its first three words must lie in [0, %u), "
               "its last three in [0, %u), and neither three may be all zero",
               (long long)invalid_row, M1, M2);
}

bool prepare_draw(DrawPlan &plan)
{
    if (!plan.distribution.prepare(plan)) return false;
    const int max_threads = plan.call.spec.threads ? int(plan.call.spec.threads) : settings.threads;
    plan.threads = int(clamp<double>(plan.cost / MIN_COST_PER_THREAD, 1, max_threads));
    return !plan.call.state.data || prepare_state(plan);
}

static State get_stream_start(const mrg_call &call)
{
    const uint32_t *words = reinterpret_cast<const uint32_t *>(call.state.data);
    if (call.spec.source != MRG_SEED) return *reinterpret_cast<const State *>(words);
    return hash_seed(words[0] | uint64_t(words[1]) << 32, words[2] | uint64_t(words[3]) << 32);
}

bool execute_draw(const mrg_call &call, Status &status)
{
    DrawPlan plan = make_plan(call, status);
    if (!prepare_draw(plan)) return false;
    const size_t bytes = plan.out_shape().count() * plan.itemsize();
    if (!plan.word_count) return memset(call.out.data, 0, bytes), true;  // as for n=0 trials
    if (!get_workspace_memory()) return status.fail_allocation(WORKSPACE_BYTES);

    const int64_t count = plan.substreams.count;
    State stack_states[LANES];
    const ScratchBuffer heap_states(
        status, is_table(call.spec) || count <= LANES ? 0 : count * sizeof(State));
    if (!status.ok()) return false;
    State *states = is_table(call.spec) ? reinterpret_cast<State *>(call.state.data)
                    : heap_states.data  ? heap_states.as<State>()
                                        : stack_states;
    if (!is_table(call.spec)) settings.backend->seed(get_stream_start(call), states, count);
    plan.substreams.states = states;

    prefer_huge_pages(call.out.data, bytes);
    if (bytes) plan.distribution.fill(plan);
    if (status.ok() && call.spec.source == MRG_ADVANCE && !plan.fill_advances)
        settings.backend->advance(states, count, plan.word_count);
    return status.ok();
}

}  // namespace mrg
