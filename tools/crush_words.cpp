// Writes 32-bit words for a statistical test battery, using the kernel's headers. See
// docs/quality.md. The argument selects the words:
//
//   leading    the words of one draw over 256 substreams, in the order of its elements
//   trailing   the trailing bits of the same elements
//   private    the words of one element's private stream
#include <stdio.h>
#include <string.h>

#include "../mrgstreams/csrc/core/hash.h"
#include "../mrgstreams/csrc/core/random_bits.h"
#include "../mrgstreams/csrc/core/tables.cpp"

using namespace mrg;

constexpr int SUBSTREAMS = 256, STEPS = 64;
static uint32_t block[STEPS][SUBSTREAMS];

static bool write_block() { return fwrite(block, sizeof block, 1, stdout); }

// Lane i starts i jumps of `lane_spacing` after `start`. `advance` moves a lane to its next word,
// and `read` extracts the output from a step.
template <class Advance, class Read>
static void write_words(State start, const Jump &lane_spacing, Advance advance, Read read)
{
    static uint32_t x[3][SUBSTREAMS], y[3][SUBSTREAMS];
    for (int i = 0; i < SUBSTREAMS; i++, start = jump_state(lane_spacing, start))
        for (int age = 0; age < 3; age++) x[age][i] = start.x[age], y[age][i] = start.y[age];
    do
        for (auto &row : block)
            for (int i = 0; i < SUBSTREAMS; i++) {
                const State state = {{x[0][i], x[1][i], x[2][i]}, {y[0][i], y[1][i], y[2][i]}};
                const State next = advance(state);
                row[i] = read(get_newest_step(state));
                for (int age = 0; age < 3; age++) x[age][i] = next.x[age], y[age][i] = next.y[age];
            }
    while (write_block());
}

int main(int argc, char **argv)
{
    init_jump_tables();
    const State first = step_state(hash_seed(0, 0));
    const auto step = [](State s) { return step_state(s); };
    const auto leading = [](Step s) { return s.word() << 1; };
    const char *source = argc == 2 ? argv[1] : "";
    if (!strcmp(source, "leading")) {
        write_words(first, tables.powers[SUBSTREAM_LOG2], step, leading);
    } else if (!strcmp(source, "trailing")) {
        write_words(first, tables.powers[SUBSTREAM_LOG2], step,
                    [](Step s) { return get_trailing_bits(s); });
    } else if (!strcmp(source, "private")) {
        Jump row = make_identity();
        for (int i = 0; i < SUBSTREAMS; i++) row = compose(row, tables.strides[1]);
        write_words(
            first, tables.strides[1], [row](State s) { return jump_state(row, s); }, leading);
    } else {
        return fputs("usage: crush_words leading | trailing | private\n", stderr), 2;
    }
}
