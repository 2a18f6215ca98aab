#!/usr/bin/env bash
# Runs Debian's dieharder on one source of words, as docs/quality.md describes.
#
#   benchmarks/dieharder.sh full|subset pcg64
#   benchmarks/dieharder.sh full|subset [options of `python -m mrgstreams bits`]
set -eu
battery=$1
shift

write_words() {
    if [ "${1:-}" = pcg64 ]; then
        python -c '
import signal, sys, numpy
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
source = numpy.random.PCG64(0)
while True:
    sys.stdout.buffer.write(source.random_raw(2**17).data)'
    else
        MRGSTREAMS_NUM_THREADS=1 python -m mrgstreams bits "$@"
    fi
}

# -Y 1 adds samples to a weak result until it passes or fails.
options=(-g 200 -k 2 -Y 1)
if [ "$battery" = full ]; then
    write_words "$@" | dieharder "${options[@]}" -a
else
    for test in 0 1 2 3 4 8 9 10 11 12 13 15 16 100 101 102 204 205 206 207 208 209; do
        write_words "$@" | dieharder "${options[@]}" -d $test | grep -E 'PASSED|WEAK|FAILED'
    done
fi
