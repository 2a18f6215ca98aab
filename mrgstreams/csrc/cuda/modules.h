// Which kernels a draw needs, and those that are loaded on a device.
#pragma once

#include <atomic>

#include "../plan/elements.h"
#include "driver.h"
#include "kernel_params.h"

namespace mrg::cuda {

// Each family but HOST is a .cu file of that name. HOST has no kernels.
#define MRG_FAMILIES(X)                                                                            \
    X(ELEMENTWISE, "elementwise")                                                                  \
    X(VECTORS, "vectors")                                                                          \
    X(CATEGORICAL, "categorical") X(SHUFFLE, "shuffle") X(TAKE, "take") X(HOST, "host")

#define MRG_FAMILY(name, ...) name,
enum class Family { MRG_FAMILIES(MRG_FAMILY) };
#undef MRG_FAMILY

// With a bit for each family that has the kernel.
// clang-format off
#define MRG_KERNELS(X)                                                                             \
    X(hash_device_seed, 0b1111)                                                                    \
    X(advance_substreams, 0b1111)                                                                  \
    X(fill_elements, 0b11)                                                                         \
    X(build_table, 0b1)                                                                            \
    X(normalize_vectors, 0b10)                                                                     \
    X(finish_vectors, 0b10)                                                                        \
    X(accumulate_weights, 0b100)                                                                   \
    X(choose_classes, 0b100)                                                                       \
    X(draw_conditional_binomials, 0b100)                                                           \
    X(store_counts, 0b100)                                                                         \
    X(choose_one_class, 0b100)                                                                     \
    X(link_swaps, 0b1000)                                                                          \
    X(resolve_swaps, 0b1000)                                                                       \
    X(take_items, 0b10000)
// clang-format on

#define MRG_KERNEL_NAME(name, families) name,
enum class Kernel { MRG_KERNELS(MRG_KERNEL_NAME) COUNT };
#undef MRG_KERNEL_NAME

struct DistributionTraits {
    Family family = Family::HOST;
    WordLayout layout = {PRIVATE, 1, false};
    bool is_unbounded_count = false;
    int64_t table_bytes = 0;  // of a fast path for scalar parameters that is a table
};

// `index` is that of the CPU's table of distributions, or TAKE_ITEMS.
const DistributionTraits &get_traits(int index);
void init_distribution_traits();

constexpr int TAKE_ITEMS = 255;
constexpr int BY_VALUE = 255;  // in place of an operand's mrg_type

// The compile-time constants of a module. device.h describes them.
struct ModuleKey {
    enum Flag : uint8_t { HAS_ROWS = 1, HAS_INNER_AXES = 2 };

    uint8_t distribution, output_type, flags = 0;
    uint8_t operand_types[MAX_DEVICE_PARAMETERS] = {BY_VALUE, BY_VALUE, BY_VALUE, BY_VALUE,
                                                    BY_VALUE};

    uint64_t pack() const
    {
        static_assert(sizeof *this == sizeof(uint64_t));
        uint64_t packed;
        return memcpy(&packed, this, sizeof packed), packed;
    }
};

struct Module {
    uint64_t key;
    Function functions[int(Kernel::COUNT)];
    const Module *next;
};

// What the launcher knows of a GPU. It lasts as long as the process.
struct Device {
    Context context;
    const SeekTables *tables;
    int64_t resident_thread_count;

    const Module *find_module(ModuleKey key) const;

    // Registers the CUmodule `handle`. Only one thread at a time may call it.
    Result add_module(ModuleKey key, void *handle);

  private:
    static constexpr int BUCKET_COUNT = 251;
    std::atomic<const Module *> buckets[BUCKET_COUNT];
};

void fill_seek_tables(SeekTables &seek_tables);

}  // namespace mrg::cuda
