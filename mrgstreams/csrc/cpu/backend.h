// The interface of backend.cpp, which is compiled once per instruction set.
#pragma once

#include "../plan/draw_plan.h"

namespace mrg {

constexpr int LANES = 256;  // the substreams that are processed in parallel

// The substreams of NumPy's bit generator, and their next 64-bit values.
struct Reader {
    alignas(64) uint32_t x[3][LANES], y[3][LANES];  // newest first
    uint64_t values[LANES];
    double reals[LANES];  // the leading 53 bits of each value
};

struct Backend {
    const DistributionEntry *distributions;
    int distribution_count;
    void (*seed)(State start, State *table, int64_t count);
    int64_t (*find_invalid)(const State *table, int64_t count);
    void (*advance)(State *table, int64_t count, int64_t words);
    void (*refill)(Reader &reader);
};

namespace baseline {
extern const Backend backend;
}
namespace avx2 {
extern const Backend backend;
}
namespace avx512 {
extern const Backend backend;
}

}  // namespace mrg
