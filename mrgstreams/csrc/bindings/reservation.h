// Reserving the next streams of a sequence, and rolling back if their draw fails.
#pragma once

#include <string.h>

#include "../core/tables.h"

namespace mrg {

// Both methods need the GIL, which makes them atomic for threads that share `sequence`.
struct StreamReservation {
    State *sequence;
    State first;       // the start of the first reserved stream
    State next_state;  // the value that `reserve` stored in `sequence`

    void reserve(uint64_t stream_count)
    {
        first = *sequence;
        *sequence = next_state = skip_ahead(&tables.powers[STREAM_LOG2], first, stream_count);
    }

    // Has no effect if another thread has reserved a stream since, which it would then get again.
    void roll_back() const
    {
        if (!memcmp(sequence, &next_state, sizeof next_state)) *sequence = first;
    }
};

}  // namespace mrg
