"""Times every draw on every interface, and prints the results sorted by speed ratio.

Peers that are not installed are skipped. To include Theano, set THEANO_PYTHON to the interpreter
that tools/install_theano.sh prints.
"""

import argparse
import re
import sys
from statistics import geometric_mean

from benchmarks import baseline, eager, graphs
from benchmarks.timing import Measurement, Options
from mrgstreams.engine import kernel

PARTS = {
    "eager": eager.benchmark_python_peers,
    "baseline": baseline.benchmark_baseline,
    "fill": eager.benchmark_constant_fill,
    "threads": eager.benchmark_threads,
    "bit-generator": eager.benchmark_bit_generator,
    "dask": eager.benchmark_dask_draws,
    "dask-sum": eager.benchmark_dask_sum,
    "graphs": graphs.benchmark_draws,
    "programs": graphs.benchmark_programs,
    "start-up": graphs.benchmark_startup,
}


def format_row(row: Measurement) -> str:
    cost = f"{row.cost * 1e6:,.1f} us" if row.unit == "s" else f"{row.cost:,.1f} {row.unit}"
    ratios = ", ".join(
        f"{peer} {value / row.cost:.2f}"
        for peer, value in sorted(row.peers.items(), key=lambda item: item[1])
    )
    return f"| {row.case} | {row.size:,} | {row.interface} | {cost} | {ratios} |"


def print_mean_ratio(rows: list[Measurement]) -> None:
    """Print the mean ratio of `Generator` at a million elements, where an optimized peer exists."""
    ratios = [
        row.ratio
        for row in rows
        if (row.interface, row.size) == ("Generator", eager.SIZES[-1])
        and row.peers.keys() & {"mkl_random", "randompack", "MKL in C"}
    ]
    if ratios:
        mean = geometric_mean(ratios)
        print(f"\nGeometric mean against the best peer, over {len(ratios)} cases: {mean:.2f}")


def save_chart(rows: list[Measurement], path: str, threads: int) -> None:
    from matplotlib.figure import Figure

    shown = [row for row in rows if row.case in eager.LARGE_CASES and row.size == eager.SIZES[-1]]
    shown = [row for row in shown if row.interface == "Generator"]
    cases = list(dict.fromkeys(row.case for row in shown))
    if not cases:
        sys.exit(f"the chart needs the part 'eager' and one of the cases {eager.LARGE_CASES}")
    figure = Figure(figsize=(2.4 * len(cases) + 1, 2.6), layout="constrained")
    for axes, case in zip(figure.subplots(1, len(cases), squeeze=False)[0], cases, strict=True):
        times = {}
        for row in (row for row in shown if row.case == case):
            times |= {**row.peers, "mrgstreams": row.cost}
        order = sorted(times, key=times.__getitem__, reverse=True)
        rates = [eager.SIZES[-1] / times[name] / 1e6 for name in order]
        bars = axes.barh(order, rates, color=["C0" if n == "mrgstreams" else "0.7" for n in order])
        axes.bar_label(bars, fmt="%.0f", padding=2)
        axes.set(title=case, xticks=[], xlim=(0, 1.35 * max(rates)), frame_on=False)
    figure.supxlabel(
        f"million values per second, in draws of a million, with {threads} threads allowed",
        size="medium",
    )
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--cases", default="", help="a regular expression for the cases' names")
    parser.add_argument("--sizes", nargs="+", type=int, default=[])
    parser.add_argument("--threads", type=int, default=kernel.get_default_thread_count())
    instruction_sets = kernel.INSTRUCTION_SETS
    parser.add_argument("--instruction-set", choices=instruction_sets, default=instruction_sets[-1])
    parser.add_argument("--chart", help="where to save a chart of the main cases")
    arguments = parser.parse_args()
    kernel.configure(arguments.instruction_set, arguments.threads)
    cases = re.compile(arguments.cases).search
    options = Options(cases, arguments.sizes, arguments.threads, arguments.instruction_set)

    rows = []
    for part in arguments.parts:
        for row in PARTS[part](options):
            print(format_row(row), file=sys.stderr, flush=True)
            rows.append(row)
    print(f"{arguments.instruction_set}, {arguments.threads} threads\n")
    print("| Case | Size | Interface | Cost | Peer cost / cost |\n|---|---|---|---|---|")
    print("\n".join(map(format_row, sorted(rows, key=lambda row: row.ratio))))
    print_mean_ratio(rows)
    if arguments.chart:
        save_chart(rows, arguments.chart, arguments.threads)


main()
