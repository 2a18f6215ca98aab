#!/usr/bin/env bash
# On a machine with a GPU: the tests, the known answers, the benchmarks and the sanitizer, in under
# ten minutes. It goes on after a failure, and writes one report.
set -uo pipefail
print_usage() { echo "usage: ./run gpu [--kit DIR] [--report FILE] [STEP ...]" >&2; exit 2; }
kit= report=gpu-report.txt selected_steps=
while [ $# -gt 0 ]; do
    case $1 in
    --kit) kit=$(realpath "${2:?}") && shift ;;
    --report) report=${2:?} && shift ;;
    tests | answers | benchmark | models | sanitizer) selected_steps+=" $1" ;;
    *) print_usage ;;
    esac
    shift
done
report=$(realpath "$report") python=python
: > "$report" || exit 2
cd "$(dirname "$0")/.."
# Several processes share the device, and JAX would take most of its memory in each.
export PYTHONUNBUFFERED=1 MRGSTREAMS_REQUIRE_GPU=1 XLA_PYTHON_CLIENT_PREALLOCATE=false

readonly TOTAL_TIMEOUT=570
summary=() exit_status=0

# run_logged NAME TIMEOUT COMMAND...
run_logged() {
    local name=$1 start=$SECONDS remaining=$((TOTAL_TIMEOUT - SECONDS)) verdict
    local timeout=$(($2 < remaining ? $2 : remaining))
    shift 2
    printf '\n== %s\n' "$name" | tee -a "$report"
    timeout --kill-after 3 $((timeout > 0 ? timeout : 1)) "$@" 2>&1 < /dev/null | tee -a "$report"
    case ${PIPESTATUS[0]} in
    0) verdict=passed ;;
    124 | 137) verdict="TIMED OUT" exit_status=1 ;;
    *) verdict=FAILED exit_status=1 ;;
    esac
    summary+=("$name: $verdict, $((SECONDS - start)) s")
}

# As run_logged, if the first word of NAME is selected, or no step is.
run_step() { [[ $selected_steps && "$selected_steps " != *" ${1%% *} "* ]] || run_logged "$@"; }

if [ -n "$kit" ]; then
    [ -f "$kit/wheels.txt" ] || { echo "$kit is not a kit; make one with ./run gpu-kit" >&2; exit 2; }
    python=${PYTHON:-python3} work_directory=$(mktemp -d)
    trap 'rm -rf "$work_directory"' EXIT
    mapfile -t wheels < "$kit/wheels.txt"
    run_logged install 60 "$python" -m pip install --quiet --no-index --no-deps --no-compile \
        --ignore-requires-python --disable-pip-version-check --target "$work_directory" \
        "${wheels[@]/#/$kit/}"
    cp -r benchmarks tests tools pyproject.toml "$work_directory"
    cd "$work_directory"  # the checkout's own package is not built, and would hide the kit's
    export PYTHONPATH=$work_directory${PYTHONPATH:+:$PYTHONPATH}
fi

run_logged machine 15 nvidia-smi
# The tests come first, since their processes compile the kernels in parallel.
run_step tests 240 env OMP_NUM_THREADS=1 \
    "$python" -m pytest -q -rfEs --tb=short --durations 5 -n logical --maxprocesses 14 tests/cuda
run_step answers 120 "$python" -m mrgstreams check
run_step benchmark 150 "$python" -m benchmarks.gpu
run_step models 240 "$python" -m benchmarks.models --jobs $(($(nproc) > 8 ? 4 : 1))
for tool in memcheck racecheck; do
    run_step "sanitizer $tool" 60 compute-sanitizer --tool $tool --error-exitcode 1 \
        "$python" -m pytest -q --tb=short tests/cuda/test_numbers.py \
        -k "every_draw or long_rows or boundary or shuffles or items or rows"
done

printf '%s\n' "" "== summary" "${summary[@]}" | tee -a "$report"
echo "The report is in $report"
exit $exit_status
