// Executes a call on the CPU.
#pragma once

#include "backend.h"

namespace mrg {

// Neither setting affects any result.
struct Settings {
    const Backend *backend = &baseline::backend;
    int threads = 1;
};

extern Settings settings;

MRG_FN DrawPlan make_plan(const mrg_call &call, Status &status)
{
    return {call, settings.backend->distributions[call.spec.distribution], status};
}

// Validates the concrete parts of the call without drawing. Writes no output or state.
bool prepare_draw(DrawPlan &plan);

// Validates the call, fills the output, and only then advances the state. The caller must have
// validated the size.
bool execute_draw(const mrg_call &call, Status &status);

}  // namespace mrg
