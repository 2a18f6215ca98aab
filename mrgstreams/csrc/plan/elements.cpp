#include "elements.h"

namespace mrg {

Segments::Segments(const DrawPlan &plan, int values_per_element)
    : Segments(plan.out_shape().count() * values_per_element)
{
    rows = reinterpret_cast<const int64_t *>(plan.call.rows.data);
    if (!rows) return;
    count = get_shape(plan.call.rows).count();
    length = count ? length / count : 0;
    full_row_count = plan.call.size[0];
    row_length = plan.size().drop_leading(1).count() * values_per_element;
}

bool check_rows(const DrawPlan &plan)
{
    const int64_t *rows = reinterpret_cast<const int64_t *>(plan.call.rows.data);
    if (!rows || plan.call.size[0] == MRG_UNKNOWN) return true;
    const long long full_row_count = plan.call.size[0], count = get_shape(plan.call.rows).count();
    for (int64_t i = 0; i < count; i++)
        if (rows[i] < -full_row_count || rows[i] >= full_row_count)
            return plan.status.fail(Error::INDEX,
                                    "rows[%lld]=%lld is out of range for size[0]=%lld",
                                    (long long)i, (long long)rows[i], full_row_count);
    return true;
}

bool prepare_layout(DrawPlan &plan, WordLayout layout)
{
    for (int i = 0; i < plan.distribution.parameter_count; i++)
        if (!check_broadcast(plan.status, plan.distribution.parameters[i], plan.parameter(i),
                             plan.out_shape()))
            return false;
    const int64_t count = plan.size().count();
    if (count != MRG_UNKNOWN)
        plan.word_count = layout.count_units(count * layout.get_values_per_element(plan.type())) *
                          (layout.layout == PRIVATE ? 1 : layout.words);
    return check_rows(plan);
}

}  // namespace mrg
