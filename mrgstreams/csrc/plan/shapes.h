// Shapes, and the broadcasting of parameters against them. Any length may be MRG_UNKNOWN.
#pragma once

#include "../distributions/distribution.h"
#include "types.h"

namespace mrg {

struct Shape {
    int64_t ndim;
    const int64_t *lengths;

    MRG_FN Shape take_leading(int64_t axes) const { return {axes, lengths}; }
    MRG_FN Shape drop_leading(int64_t axes) const { return {ndim - axes, lengths + axes}; }

    MRG_FN int64_t count() const
    {
        int64_t product = 1;
        for (int64_t axis = 0; axis < ndim; axis++) {
            if (lengths[axis] == MRG_UNKNOWN) return MRG_UNKNOWN;
            product *= lengths[axis];
        }
        return product;
    }
};

MRG_FN Shape get_shape(const mrg_array &array) { return {array.ndim, array.shape}; }

// A shape formatted as a Python tuple, for error messages.
struct ShapeText {
    char text[128];
    explicit ShapeText(Shape shape);
};

// A parameter broadcast to a shape: axes are merged where possible, and broadcast with stride 0.
struct Operand {
    const char *data;  // if null, the value is the index along the last axis
    int itemsize, ndim;
    int64_t lengths[MRG_MAX_NDIM], strides[MRG_MAX_NDIM];

    // Broadcasts `array`, excluding its last `core_ndim` axes, to `shape`.
    void align(const mrg_array &array, Shape shape, int core_ndim = 0);

    MRG_FN void set_to_iota(int64_t length)
    {
        data = nullptr, itemsize = 8, ndim = 1, lengths[0] = length;
    }

    MRG_FN bool is_scalar() const { return data && ndim == 1 && !strides[0]; }

    MRG_FN const char *locate(int64_t element) const
    {
        const char *address = data;
        for (int axis = ndim - 1; axis > 0; axis--) {
            address += element % lengths[axis] * strides[axis];
            element /= lengths[axis];
        }
        return address + element * strides[0];
    }
};

MRG_FN double read_real(const char *address, int itemsize)
{
    return itemsize == 4 ? *reinterpret_cast<const float *>(address)
                         : *reinterpret_cast<const double *>(address);
}

bool check_size(Status &status, Shape size);

// Fails unless `array` broadcasts to `size`. The elements of a larger array would share random
// bits.
bool check_broadcast(Status &status, const Parameter &parameter, const mrg_array &array,
                     Shape size);

// The smallest shape that covers every combination of the values of `arrays`. Its lengths are
// written to `lengths`.
Shape get_joint_shape(const mrg_array *arrays, int count, int64_t lengths[MRG_MAX_NDIM]);

}  // namespace mrg
