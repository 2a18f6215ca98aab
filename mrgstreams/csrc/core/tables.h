// The jump matrices, which the host derives from the recurrence when the module loads.
#pragma once

#include "jump.h"

namespace mrg {

extern JumpTables tables;

// The jumps to the first WIDTH substreams of a stream, in structure-of-arrays layout.
struct SubstreamJumps {
    static constexpr int LOG2_WIDTH = 4, WIDTH = 1 << LOG2_WIDTH;
    alignas(64) uint32_t x[3][3][WIDTH], y[3][3][WIDTH];
};

extern SubstreamJumps substream_jumps;

void init_jump_tables();
Jump compute_jump(uint64_t steps);

}  // namespace mrg
