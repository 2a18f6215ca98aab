// The per-thread buffers for filling a tile.
#pragma once

#include "loops.h"
#include "operands.h"
#include "pool.h"

namespace mrg::MRG_TARGET {

// Too large for a small thread stack. All backends share it, so its layout must not depend on the
// instruction set. Lanes start as zeros and only ever hold states, so their padding is safe to
// process.
struct Workspace {
    ValueBuffer values, second_values, scratch_values, columns[MRG_MAX_PARAMETERS];
    alignas(64) uint32_t rejected[LANES];
    alignas(64) uint16_t width_hint[LANES];
    Lanes lanes[MAX_WORDS];

    // The rejected elements that need another attempt.
    int64_t pending_units[LANES];
    Lanes pending_states;

    // The random bits of pending elements, or of stacked steps.
    alignas(64) uint32_t x[MAX_WORDS][PADDED_LANES], y[MAX_WORDS][PADDED_LANES];

    alignas(64) char scalar_distribution[MAX_DISTRIBUTION_BYTES],
        scalar_fast_path[MAX_FAST_PATH_BYTES];
};

static_assert(sizeof(Workspace) <= WORKSPACE_BYTES);

// Every thread has allocated its workspace before it starts a task.
MRG_FN Workspace &get_workspace() { return *static_cast<Workspace *>(get_workspace_memory()); }

}  // namespace mrg::MRG_TARGET
