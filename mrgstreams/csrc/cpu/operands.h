// Gathering a parameter's values for consecutive or scattered elements.
#pragma once

#include "lanes.h"

namespace mrg::MRG_TARGET {

// Storage for LANES values of any type, plus padding.
struct alignas(64) ValueBuffer {
    char bytes[8 * PADDED_LANES];
};

template <class To, class From>
MRG_FN void copy_strided(const char *source, int64_t stride, int64_t count, To *__restrict to)
{
    const From *first = reinterpret_cast<const From *>(source);
    if (stride == sizeof(From))
        for (int64_t i = 0; i < count; i++) to[i] = To(first[i]);
    else if (!stride)
        for (int64_t i = 0; i < count; i++) to[i] = To(*first);
    else
        for (int64_t i = 0; i < count; i++)
            to[i] = To(*reinterpret_cast<const From *>(source + i * stride));
}

template <class To, class From>
void gather_as(const Operand &operand, int64_t offset, int count, To *to)
{
    const int last = operand.ndim - 1;
    const int64_t length = operand.lengths[last], stride = operand.strides[last];
    const char *source = operand.locate(offset);
    if (count == 1) return copy_strided<To, From>(source, 0, 1, to);
    if (!last) return copy_strided<To, From>(source, stride, count, to);
    int64_t column = offset % length, row = offset / length % operand.lengths[last - 1];
    for (;;) {
        const int run_length = int(min<int64_t>(count, length - column));
        copy_strided<To, From>(source, stride, run_length, to);
        to += run_length, offset += run_length, count -= run_length;
        if (!count) return;
        if (++row < operand.lengths[last - 1])
            source += operand.strides[last - 1] - column * stride;
        else source = operand.locate(offset), row = 0;
        column = 0;
    }
}

inline void gather_indices(int64_t length, int64_t offset, int count, int64_t *to)
{
    for (int64_t index = offset % length; count; index = 0) {
        const int run_length = int(min<int64_t>(count, length - index));
        for (int i = 0; i < run_length; i++) to[i] = index + i;
        to += run_length, count -= run_length;
    }
}

// Writes the values for elements [offset, offset + count) to `to`, converted to `type`.
inline void gather(const Operand &operand, mrg_type type, int64_t offset, int count, void *to)
{
    const bool is_single = operand.itemsize == 4;
    if (!operand.data)
        gather_indices(operand.lengths[0], offset, count, static_cast<int64_t *>(to));
    else if (type == MRG_INT64)
        gather_as<int64_t, int64_t>(operand, offset, count, static_cast<int64_t *>(to));
    else if (type == MRG_FLOAT32)
        (is_single ? gather_as<float, float> : gather_as<float, double>)(operand, offset, count,
                                                                         static_cast<float *>(to));
    else
        (is_single ? gather_as<double, float>
                   : gather_as<double, double>)(operand, offset, count, static_cast<double *>(to));
}

template <class Item> MRG_FN void repeat_first(char *bytes, int offset)
{
    Item *items = reinterpret_cast<Item *>(bytes), first = *items;
    for (int i = 0; i < GROUP_WIDTH; i++) items[offset + i] = first;
}

// Pads the last group with a valid value.
inline void pad(ValueBuffer &column, mrg_type type, int count)
{
    if (type == MRG_FLOAT32) repeat_first<uint32_t>(column.bytes, count);
    else repeat_first<uint64_t>(column.bytes, count);
}

// Writes the values for elements[i] + offset to `to`, padded to full groups.
inline void gather_scattered(const Operand &operand, mrg_type type, const int64_t *elements,
                             int64_t offset, int count, ValueBuffer &to)
{
    for (int i = 0; i < count; i++) {
        const int64_t element = elements[i] + offset;
        if (type == MRG_INT64) {
            reinterpret_cast<int64_t *>(to.bytes)[i] =
                operand.data ? *reinterpret_cast<const int64_t *>(operand.locate(element))
                             : element % operand.lengths[0];
            continue;
        }
        const double value = read_real(operand.locate(element), operand.itemsize);
        if (type == MRG_FLOAT32) reinterpret_cast<float *>(to.bytes)[i] = float(value);
        else reinterpret_cast<double *>(to.bytes)[i] = value;
    }
    pad(to, type, count);
}

// Returns the values for elements [offset, offset + count), padded to full groups. They are read in
// place if their layout allows, and otherwise copied to `buffer`.
inline const void *fetch(const Operand &operand, mrg_type type, int64_t offset, int count,
                         ValueBuffer &buffer)
{
    const int last = operand.ndim - 1, itemsize = TYPES[type].itemsize;
    if (operand.data && count % GROUP_WIDTH == 0 && operand.itemsize == itemsize &&
        operand.strides[last] == itemsize &&
        (!last || offset % operand.lengths[last] + count <= operand.lengths[last]))
        return operand.locate(offset);
    gather(operand, type, offset, count, buffer.bytes);
    pad(buffer, type, count);
    return buffer.bytes;
}

}  // namespace mrg::MRG_TARGET
