// The mapping from the elements of a draw to its words and to offsets in its output.
//
// A draw consists of units: an element, a pair of normals, or half of 64 raw bits. Since a jump
// reaches any word, any range of units can be filled independently.
#pragma once

#include "draw_plan.h"

namespace mrg {

struct WordLayout {
    Layout layout;
    int words;  // per attempt
    bool is_raw_bits;

    // The number of sampled values per output element of dtype `type`.
    MRG_FN int get_values_per_element(int type) const
    {
        return is_raw_bits && TYPES[type].itemsize == 8 ? 2 : 1;
    }

    MRG_FN int64_t count_units(int64_t values) const
    {
        return layout == PAIRS ? ceil_div(values, 2) : values;
    }
};

// The output, as contiguous ranges of the full draw: one per index in `rows`, or a single one if
// `rows` is null. Lengths count sampled values.
struct Segments {
    const int64_t *rows;
    int64_t count, length;
    int64_t full_row_count, row_length;  // of the full draw

    Segments(const DrawPlan &plan, int values_per_element);
    MRG_FN explicit Segments(int64_t length)
        : rows(nullptr), count(1), length(length), full_row_count(0), row_length(0)
    {
    }

    MRG_FN int64_t get_start(int64_t segment) const
    {
        return rows ? (rows[segment] + (rows[segment] < 0 ? full_row_count : 0)) * row_length : 0;
    }
};

bool check_rows(const DrawPlan &plan);

// Validates `rows` and the shapes of the parameters, and sets `plan.word_count`.
bool prepare_layout(DrawPlan &plan, WordLayout layout);

}  // namespace mrg
