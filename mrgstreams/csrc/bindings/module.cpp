// The Python module: its settings, and the tables of distributions and dtypes.
#define MRG_IMPORTS_NUMPY
#include "errors.h"
// After Python's header, which must come first.
#include "../core/tables.h"
#include "../cpu/platform.h"
#include "../cpu/pool.h"

namespace mrg {

struct InstructionSet {
    const char *name;
    const Backend *backend;
};

static InstructionSet supported_sets[3];  // slowest first
static int supported_count;

static void find_instruction_sets()
{
    supported_count = 0;
    supported_sets[supported_count++] = {"baseline", &baseline::backend};
#ifdef MRG_HAS_AVX
    if (can_use_avx2()) supported_sets[supported_count++] = {"avx2", &avx2::backend};
    if (can_use_avx512()) supported_sets[supported_count++] = {"avx512", &avx512::backend};
#endif
}

static PyObject *configure(PyObject *, PyObject *arguments)
{
    unsigned index;
    if (!PyArg_ParseTuple(arguments, "Ii", &index, &settings.threads)) return nullptr;
    settings.backend = supported_sets[index % supported_count].backend;
    Py_RETURN_NONE;
}

template <class MakeItem> static PyObject *build_tuple(int count, MakeItem make_item)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++)
        if (PyObject *value = make_item(i); !value || PyTuple_SetItem(tuple, i, value))
            Py_CLEAR(tuple);
    return tuple;
}

static PyObject *describe_distribution(int index)
{
    const DistributionEntry &distribution = settings.backend->distributions[index];
    const auto describe_parameter = [&](int i) {
        return Py_BuildValue("ssi", distribution.parameters[i].name,
                             TYPES[distribution.parameter_types[i]].name,
                             distribution.parameters[i].core_ndim);
    };
    return Py_BuildValue("ssN", distribution.name, TYPES[distribution.value_type].name,
                         build_tuple(distribution.parameter_count, describe_parameter));
}

static bool add_tables(PyObject *module)
{
    const auto get_set_name = [](int i) { return PyUnicode_FromString(supported_sets[i].name); };
    const auto get_type_name = [](int i) { return PyUnicode_FromString(TYPES[i].name); };
    return add_constant(module, "INSTRUCTION_SETS", build_tuple(supported_count, get_set_name)) &&
           add_constant(module, "TYPES",
                        build_tuple(sizeof TYPES / sizeof *TYPES, get_type_name)) &&
           add_constant(module, "DISTRIBUTIONS",
                        build_tuple(settings.backend->distribution_count, describe_distribution));
}

}  // namespace mrg

PyMODINIT_FUNC PyInit__kernel()
{
    using namespace mrg;
    static PyMethodDef functions[] = {{"configure", configure, METH_VARARGS, nullptr}, {}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_kernel", nullptr, -1, functions};
    import_array();
    init_jump_tables();
    start_pool();
    find_instruction_sets();
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        !(add_tables(module) && add_errors(module) && add_draws(module) && add_plans(module) &&
          add_states(module) && add_bit_generator(module) && add_cuda(module) && add_xla(module)))
        Py_CLEAR(module);
    return module;
}
