#include "tables.h"

namespace mrg {

JumpTables tables;
SubstreamJumps substream_jumps;

static State get_column(const Jump &jump, int j)
{
    return {{jump.x[0][j], jump.x[1][j], jump.x[2][j]}, {jump.y[0][j], jump.y[1][j], jump.y[2][j]}};
}

// Returns the matrix that applies `first` and then the linear map `transition`.
template <class Transition> static Jump compose_with(const Jump &first, Transition transition)
{
    Jump result;
    for (int j = 0; j < 3; j++) {
        const State image = transition(get_column(first, j));
        for (int i = 0; i < 3; i++) result.x[i][j] = image.x[i], result.y[i][j] = image.y[i];
    }
    return result;
}

static Jump compose(const Jump &a, const Jump &b)
{
    return compose_with(a, [&](State state) { return jump_state(b, state); });
}

static Jump make_identity()
{
    Jump jump = {};
    for (int i = 0; i < 3; i++) jump.x[i][i] = (1ull << 32) % M1, jump.y[i][i] = (1ull << 32) % M2;
    return jump;
}

Jump compute_jump(uint64_t steps)
{
    if (!steps) return make_identity();
    Jump jump = tables.powers[__builtin_ctzll(steps)];
    while (steps &= steps - 1) jump = compose(jump, tables.powers[__builtin_ctzll(steps)]);
    return jump;
}

template <uint32_t M> static uint32_t compute_cofactor(const uint32_t a[3][3], int i, int j)
{
    const uint32_t *upper = a[(i + 1) % 3], *lower = a[(i + 2) % 3];
    const uint32_t row[3] = {upper[(j + 1) % 3], subtract(0, upper[(j + 2) % 3], M), 0};
    return dot<M>(row, lower[(j + 2) % 3], lower[(j + 1) % 3], 0);
}

// Cayley-Hamilton: A^3 = trace A^2 - (sum of principal minors) A + determinant.
template <uint32_t M>
static void compute_characteristic(const uint32_t a[3][3], uint32_t coefficients[3])
{
    uint32_t trace = 0, minors = 0;
    for (int i = 0; i < 3; i++) {
        trace = reduce(trace + a[i][i], M);
        minors = subtract(minors, compute_cofactor<M>(a, i, i), M);
    }
    coefficients[0] = trace;
    coefficients[1] = minors;
    coefficients[2] = dot<M>(a[0], compute_cofactor<M>(a, 0, 0), compute_cofactor<M>(a, 0, 1),
                             compute_cofactor<M>(a, 0, 2));
}

void init_jump_tables()
{
    Jump power = compose_with(make_identity(), [](State state) { return step_state(state); });
    Jump stride = power;
    for (Jump &entry : tables.powers) entry = power, power = compose(power, power);

    for (int k = 0; k < STRIDE_LOG3; k++) stride = compose(compose(stride, stride), stride);
    power = make_identity();
    for (Jump &entry : tables.strides) entry = power, power = compose(power, stride);

    power = make_identity();
    for (int k = 0; k < SubstreamJumps::WIDTH;
         k++, power = compose(power, tables.powers[SUBSTREAM_LOG2]))
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 3; j++)
                substream_jumps.x[i][j][k] = power.x[i][j],
                substream_jumps.y[i][j][k] = power.y[i][j];

    const Jump *jump = tables.powers;
    for (Leap &leap : tables.leaps) {
        compute_characteristic<M1>(jump->x, leap.x);
        compute_characteristic<M2>(jump->y, leap.y);
        jump++;
    }

    const Leap *leap = tables.leaps;
    for (Jump &entry : tables.three_leaps) {
        const auto apply_leap = [&](State s) {
            const Step next = leapfrog(*leap, s);
            return State{{next.x, s.x[0], s.x[1]}, {next.y, s.y[0], s.y[1]}};
        };
        entry = compose_with(make_identity(),
                             [&](State s) { return apply_leap(apply_leap(apply_leap(s))); });
        leap++;
    }
}

}  // namespace mrg
