#include "shapes.h"

#include <stdio.h>

namespace mrg {

constexpr int64_t MAX_ELEMENTS = int64_t(1) << 58;  // so that every word index fits in int64

ShapeText::ShapeText(Shape shape)
{
    size_t used = snprintf(text, sizeof text, "(");
    for (int64_t axis = 0; axis < shape.ndim && used < sizeof text - 32; axis++) {
        const long long length = shape.lengths[axis];
        const char *format = length == MRG_UNKNOWN ? "%sNone" : "%s%lld";
        used += snprintf(text + used, sizeof text - used, format, axis ? ", " : "", length);
    }
    snprintf(text + used, sizeof text - used, shape.ndim == 1 ? ",)" : ")");
}

bool check_size(Status &status, Shape size)
{
    int64_t count = 1;
    for (int64_t axis = 0; axis < size.ndim; axis++) {
        const int64_t length = size.lengths[axis];
        if (length < 0)
            return status.fail(
                Error::VALUE,
                "each dimension of size must be at least 0, but size=%s has a negative one",
                ShapeText(size).text);
        if (__builtin_mul_overflow(count, max<int64_t>(length, 1), &count) || count > MAX_ELEMENTS)
            return status.fail(Error::VALUE, "size %s has more than 2**58 elements",
                               ShapeText(size).text);
    }
    return true;
}

bool check_broadcast(Status &status, const Parameter &parameter, const mrg_array &array, Shape size)
{
    const Shape batch = get_shape(array).take_leading(array.ndim - parameter.core_ndim);
    bool is_compatible = batch.ndim <= size.ndim;
    for (int64_t offset = 1; is_compatible && offset <= batch.ndim; offset++) {
        const int64_t length = batch.lengths[batch.ndim - offset],
                      expected = size.lengths[size.ndim - offset];
        is_compatible =
            length == 1 || length == expected || length == MRG_UNKNOWN || expected == MRG_UNKNOWN;
    }
    const char *qualifier =
        parameter.core_ndim == 1 ? ", excluding its last axis," : ", excluding its last axes,";
    return is_compatible || status.fail(Error::BROADCAST,
                                        "%s%s has shape %s, which does not broadcast to size %s; "
                                        "pass a size that it broadcasts to",
                                        parameter.name, parameter.core_ndim ? qualifier : "",
                                        ShapeText(batch).text, ShapeText(size).text);
}

Shape get_joint_shape(const mrg_array *arrays, int count, int64_t lengths[MRG_MAX_NDIM])
{
    int64_t ndim = 0;
    for (int i = 0; i < count; i++) ndim = max(ndim, arrays[i].ndim);
    for (int64_t axis = 0; axis < ndim; axis++) lengths[axis] = 1;
    for (const mrg_array *array = arrays; array < arrays + count; array++)
        for (int64_t axis = 0; axis < array->ndim; axis++) {
            const int64_t actual = array->shape[axis];
            int64_t &length = lengths[ndim - array->ndim + axis];
            // Take the minimum, so that even incompatible arrays are read within their bounds.
            if (!actual || (actual > 1 && array->strides[axis]))
                length = length == 1 ? actual : min(length, actual);
        }
    return {ndim, lengths};
}

void Operand::align(const mrg_array &array, Shape shape, int core_ndim)
{
    const int64_t missing_ndim = shape.ndim - (array.ndim - core_ndim);
    data = array.data, itemsize = int(array.itemsize), ndim = 0;
    for (int64_t axis = 0; axis < shape.ndim && array.ndim; axis++) {
        const int64_t length = shape.lengths[axis];
        if (length == 1) continue;
        const bool is_broadcast = axis < missing_ndim || array.shape[axis - missing_ndim] == 1;
        const int64_t stride = is_broadcast ? 0 : array.strides[axis - missing_ndim];
        if (ndim && strides[ndim - 1] == stride * length) lengths[ndim - 1] *= length;
        else lengths[ndim++] = length;
        strides[ndim - 1] = stride;
    }
    if (!ndim) ndim = 1, lengths[0] = 1, strides[0] = 0;
}

}  // namespace mrg
