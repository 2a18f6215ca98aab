import numpy as np
import pytest


@pytest.fixture
def cube(theano):
    class Cube(theano.Op):
        __props__ = ()

        def make_node(self, x):
            x = theano.tensor.as_tensor_variable(x)
            return theano.gof.Apply(self, [x], [x.type()])

        def perform(self, node, inputs, output_storage):
            output_storage[0][0] = inputs[0] ** 3

        def infer_shape(self, node, shapes):
            return shapes

        def grad(self, inputs, output_grads):
            return [3 * inputs[0] ** 2 * output_grads[0]]

        def R_op(self, inputs, eval_points):
            return self.grad(inputs, eval_points)

        def c_code(self, node, name, inputs, outputs, sub):
            return "#error written for Theano's C interface"

    return Cube()


def test_op_computes_value_gradient_and_tangent(theano, cube):
    x = theano.tensor.dvector()
    y = cube(x)
    results = theano.function([x], [y, theano.grad(y.sum(), x), theano.Rop(y, x, x)])([1, 2])
    np.testing.assert_array_equal(results, [[1, 8], [3, 12], [3, 24]])
    theano.gradient.verify_grad(cube, [np.array([0.5, 2])], rng=np.random.RandomState(0))


def test_infer_shape_avoids_running_op(theano, cube):
    x = theano.tensor.dvector()
    shape = theano.function([x], cube(x).shape, mode="FAST_RUN")
    assert cube not in [node.op for node in shape.maker.fgraph.apply_nodes]
    assert shape([1, 2]) == [2]


def test_l_op_uses_outputs_and_undefined_gradients(theano, cube):
    class Scaled(type(cube)):
        def make_node(self, x, other):
            return theano.Apply(self, [x, other], [x.type()])

        def L_op(self, inputs, outputs, output_grads):
            undefined = theano.gradient.grad_undefined(self, 1, inputs[1])
            return [3 * outputs[0] / inputs[0] * output_grads[0], undefined]

    x, other = theano.tensor.dvectors(2)
    cost = Scaled()(x, other).sum()
    assert theano.grad(cost, x).eval({x: [2], other: [0]}) == [12]
    with pytest.raises(theano.gradient.NullTypeGradError):
        theano.grad(cost, other)


@pytest.mark.parametrize("base", ["Op", "COp", "OpenMPOp"])
@pytest.mark.parametrize("constructor", ["shared", "tensor.constant"])
def test_op_with_only_c_code_is_named_when_compiled(theano, base, constructor):
    class OnlyInC(getattr(theano.gof, base)):
        def make_node(self, x):
            return theano.Apply(self, [x], [x.type()])

        def c_code(self, node, name, inputs, outputs, sub):
            return "#error written for Theano's C interface"

    output = OnlyInC()(eval(f"theano.{constructor}")(np.ones(1)))
    with pytest.raises(NotImplementedError, match="OnlyInC has no perform method"):
        theano.function([], output)


def test_older_and_newer_method_signatures_are_accepted(theano):
    class Negate(theano.Op):
        def make_node(self, x):
            return theano.Apply(self, [x], [x.type()])

        def make_thunk(self, node, storage_map, compute_map, no_recycling):  # Theano 0.8
            def run_node():
                storage_map[node.outputs[0]][0] = -storage_map[node.inputs[0]][0]

            run_node.inputs = [storage_map[node.inputs[0]]]
            run_node.outputs = [storage_map[node.outputs[0]]]
            return run_node

        def do_constant_folding(self, node):  # Theano 1.0
            return False

        def infer_shape(self, fgraph, node, shapes):  # Theano-PyMC
            return shapes

    output = Negate()(theano.tensor.constant(np.ones(2)))
    assert theano.function([], output, "FAST_RUN")().tolist() == [-1, -1]
    get_shape = theano.function([], output.shape, "FAST_RUN")
    assert not any(isinstance(node.op, Negate) for node in get_shape.maker.fgraph.apply_nodes)


def test_overriding_gradient_can_call_inherited_one(theano):
    class DoubledClip(theano.gradient.GradClip):
        def grad(self, inputs, output_grads):
            return [2 * super().grad(inputs, output_grads)[0]]

    x = theano.tensor.dscalar()
    assert theano.grad(5 * DoubledClip(0, 1)(x), x).eval({x: 1}) == 2


def test_unittest_tools_verify_op(theano, cube):
    from theano.tests import unittest_tools

    assert unittest_tools.fetch_seed() == 666
    unittest_tools.verify_grad(cube, [np.array([0.5, 2])])
    unittest_tools.assert_allclose(1, np.float32(1 + 1e-6))
    with pytest.raises(AssertionError):
        unittest_tools.assert_allclose(1, [1, 1.001])


@pytest.mark.parametrize("method", ["grad", "L_op"])
@pytest.mark.parametrize(("base", "arguments"), [("ViewOp", ()), ("GradClip", (0, 1))])
def test_subclass_overrides_gradient_of_exported_op(theano, base, arguments, method):
    base = getattr(theano.compile if base == "ViewOp" else theano.gradient, base)
    reverse = type("Reverse", (base,), {method: lambda self, *values: [-values[-1][0]]})(*arguments)
    x = theano.tensor.dvector()
    assert theano.grad((3 * reverse(x) * x).sum() + reverse(x).sum(), x).eval({x: [2]}) == [-1]


def test_output_of_input_type_may_have_other_length(theano, cube):
    class Tail(theano.Op):
        def make_node(self, x):
            return theano.Apply(self, [x], [x.type()])

        def perform(self, node, inputs, output_storage):
            output_storage[0][0] = inputs[0][1:].copy()

    x = theano.tensor.dvector()
    assert theano.function([x], Tail()(x.reshape((3,))).mean(), "FAST_RUN")([1, 2, 4]) == 3


@pytest.mark.parametrize(
    ("rule", "dtype"),
    [
        ("same_out_nocomplex", "int16"),
        ("upcast_out", "int16"),
        ("upgrade_to_float_no_complex", "float32"),
        ("int_out", "int64"),
        ("float_out", "float64"),
    ],
)
def test_scalar_op_follows_type_rule(theano, rule, dtype):
    class Triple(theano.scalar.UnaryScalarOp):
        def impl(self, x):
            return 3 * x

        def grad(self, inputs, output_grads):
            return [7 * output_grads[0]]

    triple = theano.tensor.Elemwise(Triple(getattr(theano.scalar, rule), name="triple"))
    result = triple(theano.shared(np.int16([1, 2]))).eval()
    assert (result.tolist(), result.dtype) == ([3, 6], dtype)
    if rule != "int_out":
        x = theano.tensor.dvector()
        assert theano.grad((triple(x) * x).sum(), x).eval({x: [1]}) == [10]
    if "complex" in rule:
        with pytest.raises(TypeError, match="complex"):
            triple(theano.tensor.cvector())


def test_exported_scalar_op_class_accepts_type_rule(theano):
    from theano.scalar.basic_scipy import GammaLn

    gammaln = theano.tensor.Elemwise(GammaLn(theano.scalar.upgrade_to_float, name="gammaln"))
    assert gammaln(theano.shared(4.0)).eval() == pytest.approx(np.log(6))
