"""Expressions to evaluate in both libraries. `observation` defines the names that they use."""

import re
from pathlib import Path


def expand_templates(templates, substitutions):
    """Return every template with each word in `substitutions` substituted for its `$`."""
    return [
        template.replace("$", word)
        for word in substitutions.split()
        for template in templates.split(" ; ")
    ]


def read_cases(name):
    lines = Path(__file__).with_name(name).read_text().splitlines()
    return [case for line in lines if line and line[0] != "#" for case in line.split(" ; ")]


def read_renames():
    """Return the guide's table, which maps Theano's expressions to PyTensor's."""
    guide = (Path(__file__).parents[3] / "docs" / "migrating-from-theano.md").read_text("utf-8")
    table = guide.partition("### Renames")[2].partition("\n#")[0]
    return dict(re.findall(r"^\| `(.+?)` \| `(.+?)` \|", table, re.MULTILINE))


REAL_DOMAIN = """abs_ neg sgn ceil floor trunc round iround round_half_to_even
    round_half_away_from_zero sqr square exp exp2 expm1 cos sin tan arctan cosh sinh tanh arcsinh
    deg2rad rad2deg erf erfc erfcx j0 j1 i0 i1 isnan isinf isnan_ isinf_ real imag angle conj
    tensor_copy"""
UNIT_INTERVAL_DOMAIN = """inv log log2 log10 log1p sqrt arccos arcsin arctanh erfinv erfcinv gamma
    gammaln psi tri_gamma"""
REDUCTIONS = "sum prod mean var std max min argmax argmin any all"
RANKS = "scalar vector matrix row col tensor3 tensor4 tensor5 tensor6 tensor7"

GROUPS = {
    "unary": [
        *expand_templates("T.$(x) ; T.$(i8)", REAL_DOMAIN),
        *expand_templates("T.$(p) ; T.$(i8[1])", UNIT_INTERVAL_DOMAIN),
        *expand_templates(
            "T.$(i) ; T.$(b) ; T.$(2) ; T.$(.1)", "abs_ sgn ceil round sqr exp sqrt inv tanh"
        ),
        *expand_templates("T.$(z)", "abs_ real imag angle conj exp"),
        *expand_templates("T.$(i) ; T.$(b)", "invert bitwise_not"),
        *expand_templates(
            "p.$()",
            """arccos arcsin arcsinh arctan arctanh ceil cos cosh deg2rad exp exp2 expm1 floor log
            log10 log1p log2 rad2deg sin sinh sqrt tan tanh trunc round conj conjugate copy""",
        ),
    ],
    "binary": [
        *expand_templates(
            "T.$(x, y) ; T.$(i, i8) ; T.$(f, 0.1) ; T.$(col, row)",
            """add sub mul true_div int_div floor_div mod maximum minimum arctan2 lt gt le ge eq neq
            second fill smallest largest isclose allclose divmod""",
        ),
        *expand_templates("T.$(p, y) ; T.$(i, i8) ; T.$(x, 2)", "pow power"),
        *expand_templates(
            "T.$(i, u8) ; T.$(b, b[::-1])", "and_ or_ xor bitwise_and bitwise_or bitwise_xor"
        ),
        *expand_templates("T.$(p + 1, p)", "gammainc gammaincc gammau gammal chi2sf jv iv"),
        *expand_templates("T.$(p, y)", "complex complex_from_polar xlogx.xlogy0"),
    ],
    "operators": [
        *expand_templates(
            "p $ y ; i $ i8 ; i8 $ i8 ; u8 $ i8 ; f $ i ; f $ i8 ; d $ f ; f $ 0.1 ; f $ 0.5 ; "
            "f $ 2 ; f $ 100000 ; 2 $ f ; 0.1 $ f ; i8 $ 2 ; i8 $ 0.5 ; i $ 0.5 ; f $ n ; b $ p ; "
            "f $ np.float64(2) ; np.float32(2) $ p ; np.arange(1, 4) $ f ; p $ [1, 2, 3]",
            "+ - * / // % **",
        ),
        *expand_templates("x $ y ; i $ 1 ; 0.5 $ x ; np.zeros(3) $ x", "< <= > >="),
        *expand_templates("i $ i8 ; b $ b[::-1] ; (x > 0) $ 1 ; 6 $ i", "& | ^"),
    ],
    "reductions": [
        *expand_templates(
            "T.$(x) ; T.$(x, axis=1) ; t.$(axis=(0, -1), keepdims=True) ; T.$(i8, 0) ; b.$() ; "
            "f.$(-1) ; row.$(axis=1) ; T.$(u8, axis=[1])",
            REDUCTIONS,
        ),
        *expand_templates("T.$(x) ; T.$(x, axis=1) ; i8.$(0)", "cumsum cumprod ptp"),
    ],
    "constructors": [
        *expand_templates(
            "[(w.dtype, w.broadcastable, w.name) for w in "
            "[T.$(), T.$('a', 'int16'), T.b$(), T.w$(), T.i$('a'), T.l$(), T.f$(), T.d$(), T.c$(), "
            "T.z$()]]",
            RANKS,
        ),
        *expand_templates(
            "[(w.dtype, w.broadcastable, w.name) for w in "
            "[*T.$('ab'), *T.i$(2), *T.l$('a', 'b'), *T.f$(2), *T.d$(2)]]",
            "scalars vectors matrices rows cols tensor3s tensor4s tensor5s tensor6s tensor7s",
        ),
    ],
    "tensor": read_cases("tensor.txt"),
    "indexing": read_cases("indexing.txt"),
    "graphs": read_cases("graphs.txt"),
    "views": read_cases("views.txt"),
    "introspection": read_cases("introspection.txt"),
    "random": read_cases("random.txt"),
    "renames": list(read_renames()),
}
# Programs and their tests catch these, so the class of the error is part of the interface.
ERROR_CASES = read_cases("errors.txt")
