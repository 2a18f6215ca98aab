#include "modules.h"

#include <stdlib.h>

#include "../core/tables.h"
#include "../cpu/execute.h"
#include "../distributions/list.h"

namespace mrg::cuda {

static DistributionTraits traits_by_index[TAKE_ITEMS + 1];

template <class... Paths> constexpr int64_t get_table_bytes(FastPaths<Paths...>)
{
    return (0 + ... + (IS_TABLE<Paths> ? sizeof(Paths) : 0));
}

template <class D> constexpr DistributionTraits get_elementwise_traits()
{
    static_assert(sizeof D::parameters.items / sizeof(Parameter) <= MAX_DEVICE_PARAMETERS);
    return {Family::ELEMENTWISE,
            {D::layout, D::words, D::is_raw_bits},
            std::is_same_v<ValueOf<D>, int64_t> && !D::is_bounded,
            get_table_bytes(D::fast_paths)};
}

// Each weighted choice without replacement depends on all the earlier ones, so the host makes them.
constexpr DistributionTraits get_categorical_traits(CategoricalRule rule)
{
    return {rule.output_kind == DISTINCT_INDICES ? Family::HOST : Family::CATEGORICAL};
}

void init_distribution_traits()
{
    static constexpr struct {
        const char *name;
        DistributionTraits traits;
    } NAMED_TRAITS[] = {
#define ELEMENTWISE_ENTRY(name, ...) {#name, get_elementwise_traits<__VA_ARGS__>()},
#define CATEGORICAL_ENTRY(name, ...) {#name, get_categorical_traits({__VA_ARGS__})},
        // clang-format off
        MRG_ELEMENTWISE_DISTRIBUTIONS(ELEMENTWISE_ENTRY)
        MRG_CATEGORICAL_DISTRIBUTIONS(CATEGORICAL_ENTRY)
        // clang-format on
        {"dirichlet", {Family::VECTORS}},
        {"multivariate_normal_f32", {Family::VECTORS}},
        {"multivariate_normal_f64", {Family::VECTORS}},
        {"cholesky_normal_f32", {Family::VECTORS}},
        {"cholesky_normal_f64", {Family::VECTORS}},
        {"permutation", {Family::SHUFFLE}},
        {"flat_permutation", {Family::SHUFFLE}},
        {"sample", {Family::SHUFFLE}},
    };
    for (int index = 0; index < settings.backend->distribution_count; index++)
        for (const auto &[name, traits] : NAMED_TRAITS)
            if (!strcmp(name, settings.backend->distributions[index].name))
                traits_by_index[index] = traits;
    traits_by_index[TAKE_ITEMS].family = Family::TAKE;
}

const DistributionTraits &get_traits(int index) { return traits_by_index[index]; }

const Module *Device::find_module(ModuleKey key) const
{
    const Module *module = buckets[key.pack() % BUCKET_COUNT].load(std::memory_order_acquire);
    while (module && module->key != key.pack()) module = module->next;
    return module;
}

Result Device::add_module(ModuleKey key, void *handle)
{
    static constexpr struct {
        const char *name;
        int families;
    } KERNELS[] = {
#define KERNEL_ENTRY(name, families) {#name, families},
        MRG_KERNELS(KERNEL_ENTRY)};
    constexpr Result OUT_OF_MEMORY = 2;

    std::atomic<const Module *> &bucket = buckets[key.pack() % BUCKET_COUNT];
    Module module = {key.pack(), {}, bucket.load()};
    const ContextScope scope(context);
    for (int i = 0; i < int(Kernel::COUNT); i++)
        if (KERNELS[i].families >> int(get_traits(key.distribution).family) & 1)
            if (Result result =
                    driver.cuModuleGetFunction(&module.functions[i], handle, KERNELS[i].name))
                return result;
    Module *stored = static_cast<Module *>(malloc(sizeof module));
    if (!stored) return OUT_OF_MEMORY;
    *stored = module;
    bucket.store(stored, std::memory_order_release);
    return 0;
}

// `powers[k]` jumps by 2^k times the distance of digit 1.
static void fill_digits(JumpDigits &digits, const Jump *powers)
{
    const Jump identity = compute_jump(0);
    for (int digit = 0; digit < JumpDigits::RADIX; digit++)
        for (int column = 0; column < 3; column++) {
            State basis = {};
            basis.x[column] = identity.x[0][0], basis.y[column] = identity.y[0][0];
            basis = skip_ahead(powers, basis, digit);
            for (int row = 0; row < 3; row++) {
                digits.x[row][column][digit] = basis.x[row];
                digits.y[row][column][digit] = basis.y[row];
            }
        }
}

void fill_seek_tables(SeekTables &seek_tables)
{
    const Jump *powers = tables.powers;
    for (JumpDigits &level : seek_tables.steps) fill_digits(level, powers), powers += level.BITS;
    powers = tables.powers + SUBSTREAM_LOG2;
    for (JumpDigits &level : seek_tables.substreams)
        fill_digits(level, powers), powers += level.BITS;
}

}  // namespace mrg::cuda
