// A guide table (Chen and Asau, 1974), which narrows the search in a row that has many choices.
#pragma once

#include "lanes.h"

namespace mrg::MRG_TARGET {

// Partitions the range of a row's cumulative sums into equal cells. Every target in a cell selects
// one of `width` consecutive classes, starting at `get_first_class(target)`.
class GuideTable {
  public:
    int64_t width;

    static bool is_worthwhile(int64_t class_count, int64_t choice_count)
    {
        return class_count >= 16 && choice_count >= 8 * class_count;
    }
    static int64_t get_byte_count(int64_t class_count)
    {
        return (CELLS_PER_CLASS * class_count + 2) * sizeof(int64_t);
    }

    // If `memory` is null, there is no table and `width` is `class_count`.
    GuideTable(const double *sums, int64_t class_count, int64_t *memory) : width(class_count)
    {
        if (!memory || !is_finite(scale = CELLS_PER_CLASS * class_count / sums[class_count - 1]))
            return;
        first_classes = memory, width = 1;
        int64_t cell_count = 0;
        for (int64_t c = 0; c < class_count; c++)
            while (cell_count <= get_cell(sums[c])) first_classes[cell_count++] = c;
        first_classes[cell_count] = class_count - 1;
        for (int64_t k = 0; k < cell_count; k++)
            width = max(width, first_classes[k + 1] - first_classes[k] + 1);
        for (int64_t k = 0; k < cell_count; k++)
            first_classes[k] = min(first_classes[k], class_count - width);
    }

    MRG_FN int64_t get_first_class(double target) const
    {
        return first_classes ? first_classes[get_cell(target)] : 0;
    }

  private:
    static constexpr int64_t CELLS_PER_CLASS = 2;

    double scale = 0;
    int64_t *first_classes = nullptr;

    MRG_FN int64_t get_cell(double sum) const { return int64_t(sum * scale); }
};

}  // namespace mrg::MRG_TARGET
