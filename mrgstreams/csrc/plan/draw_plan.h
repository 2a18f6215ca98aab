// A call to the kernel, with the quantities that validation derives from it.
#pragma once

#include "../core/recurrence.h"
#include "shapes.h"

namespace mrg {

// The substreams that a draw uses. Word j is output j / count of substream j % count.
struct Substreams {
    const State *states;
    int64_t count;
};

struct DrawPlan;

// An entry of the distribution table.
struct DistributionEntry {
    const char *name;
    mrg_type value_type;  // of a sample, before conversion to the output dtype
    int parameter_count;
    const Parameter *parameters;
    const mrg_type *parameter_types;

    // Validates the concrete parts of the call without drawing, and sets `word_count` and `cost`.
    bool (*prepare)(DrawPlan &plan);
    // Fills the output. Modifies the state only if `fill_advances`.
    void (*fill)(const DrawPlan &plan);
    const void *details;  // context for `prepare` and `fill`
};

struct DrawPlan {
    const mrg_call &call;
    const DistributionEntry &distribution;
    Status &status;

    int64_t word_count = MRG_UNKNOWN;  // by which the draw advances its state
    double cost = 0;                   // in uniform samples; determines `threads`
    int threads = 1;
    bool fill_advances = false;  // whether `fill` advances the state table itself
    Substreams substreams = {};

    MRG_FN Shape size() const { return {call.ndim, call.size}; }
    MRG_FN Shape out_shape() const { return get_shape(call.out); }
    MRG_FN int type() const { return int(call.spec.type); }
    MRG_FN int itemsize() const { return TYPES[call.spec.type].itemsize; }
    MRG_FN const mrg_array &parameter(int index) const { return call.parameters[index]; }

    // The value of the scalar int64 parameter at `index`, or MRG_UNKNOWN if it is symbolic.
    MRG_FN int64_t get_integer_parameter(int index) const
    {
        const char *data = parameter(index).data;
        return data ? *reinterpret_cast<const int64_t *>(data) : MRG_UNKNOWN;
    }
};

}  // namespace mrg
