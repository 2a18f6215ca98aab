#!/usr/bin/env bash
# Checks what `./run wheels` wrote to dist/, outside the checkout. docs/installing.md lists the checks.
# Runs on Linux x86-64, with Python 3.15 or later ($PYTHON). Downloads are kept in $WORK, if it is set.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
[ -n "${WORK:-}" ] || { WORK=$(mktemp -d); trap 'rm -rf "$WORK"' EXIT; }
mkdir -p "$WORK" && cd "$WORK"
unset PYTHONPATH
export PYTENSOR_FLAGS=base_compiledir=cache PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1
bin=$PWD/venv/bin
ROUNDS=2000

find_wheel() { ls "$root"/dist/*"$1".whl; }

# The Linux wheel, in an environment of its own. Its draws are what the others must match.
install_reference() {
    [ -d venv ] || "${PYTHON:-python3}" -m venv venv
    "$bin/pip" install --no-compile "$(find_wheel manylinux_2_17_x86_64)" abi3audit auditwheel
    "$bin/pip" install --no-deps --force-reinstall "$(find_wheel manylinux_2_17_x86_64)"
    "$bin/python" "$root/tests/fuzz.py" $ROUNDS | tail -n +2 > draws.txt
}

# Takes the command that starts a Python.
assert_same_numbers() {
    "$@" -m mrgstreams check
    "$@" "$root/tests/fuzz.py" $ROUNDS | tail -n +2 | diff --strip-trailing-cr draws.txt -
    echo "$ROUNDS random draws: the same"
}

audit_wheel() {
    "$bin/abi3audit" --strict "$(find_wheel "$1")"
    [[ $1 != manylinux* ]] || "$bin/auditwheel" show "$(find_wheel "$1")" | tr '\n' ' ' |
        grep -oE "platform tag: +\"$1\""
}

# Each loop that should be vectorized subtracts to make its words, as $3 says a vector does. A wheel
# has no symbols, so this reads the object of backend $2, which went into the wheel for processor $1.
assert_vectorized() {
    "$1-linux-gnu-objdump" -dC --no-show-raw-insn "$root/build/wheels/manylinux_2_17_$1/$2.o" |
        awk -v RS= "/PackedStep/ { next }  # it makes no words
            /^[^\n]*(attempt_loop<[^\n]*true>\(|pairs_loop<)/ { all++; wide += /$3/ }
            END { print wide, \"of\", all, \"loops are vectorized\"; exit all < 100 || wide < all }"
}

# Another platform's Python, in the directory $1, and in $1-site our wheel with tag $2 and the rest.
install_foreign_python() {
    [ -d "$1" ] || micromamba create -q -y -p "$PWD/$1" --platform "$1" -c conda-forge python=3.15
    local pip=("$bin/pip" install --no-compile --only-binary=:all: --python-version=3.15)
    pip+=(--platform "$2" --platform "${2/_2_17/2014}" --platform "${2/2_17/2_28}" --target "$1-site")
    [ -d "$1-site" ] || "${pip[@]}" "$(find_wheel "$2")" "${@:3}"
    "${pip[@]}" --no-deps --upgrade "$(find_wheel "$2")"
}

check_linux() {
    audit_wheel manylinux_2_17_x86_64
    assert_vectorized x86_64 avx2 vpsubd
    diff -rq -x __pycache__ -x '*.so' -x '*.cpp' "$root/mrgstreams" venv/lib/*/site-packages/mrgstreams
    rm -rf source && tar -xf "$root"/dist/*.tar.gz --one-top-level=source --strip-components=1
    diff -rq -x __pycache__ -x '*.so' "$root/mrgstreams" source/mrgstreams
    local no_compiler=(env PATH="$bin" python)
    assert_same_numbers "${no_compiler[@]}"
    "${no_compiler[@]}" "$root/examples/dropout.py"
}

check_windows() {
    audit_wheel win_amd64
    install_foreign_python win-64 win_amd64 colorama dask hypothesis pytest
    rm -f win-64/DLLs/_wmi.pyd  # optional, and it calls what Wine 8 lacks
    export WINEPREFIX=$PWD/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n;mscoree,mshtml="
    local python=(env WINEPATH="$PWD/win-64/Library/bin" PYTHONPATH="$PWD/win-64-site")
    python+=(wine win-64/python.exe)
    assert_same_numbers "${python[@]}" < /dev/null 2>&1 | cat  # Python under Wine wants pipes
    "${python[@]}" -c 'import mrgstreams as mrg
draw = mrg.MRG_RandomStreams.from_seed(0).normal(999)
assert (draw.eval(mode="NUMBA") == mrg.Generator(0).normal(999)).all()
print("a graph: the same")' < /dev/null 2>&1 | cat
    cp -r "$root/tests" "$root/pyproject.toml" .
    "${python[@]}" -m pytest -q -k "not forked" tests/test_{generator,planning,bit_generator}.py \
        < /dev/null 2>&1 | cat
}

check_aarch64() {
    audit_wheel manylinux_2_17_aarch64
    install_foreign_python linux-aarch64 manylinux_2_17_aarch64
    assert_same_numbers env PYTHONPATH=linux-aarch64-site \
        qemu-aarch64 -L /usr/aarch64-linux-gnu linux-aarch64/bin/python3.15
    assert_vectorized aarch64 baseline '\tsub\tv[0-9]+\.[24]s'
}

check_macos() {
    audit_wheel macosx_11_0_arm64
    audit_wheel macosx_11_0_x86_64
}

check_source_build() {
    "$bin/pip" install --no-deps --no-cache-dir --upgrade --target "$CC" "$root"/dist/*.tar.gz
    assert_same_numbers env PYTHONPATH="$CC" "$bin/python"
}

check_gcc() { CC=gcc CXX=g++ check_source_build; }
check_clang() { CC=clang CXX=clang++ check_source_build; }

[ $# -gt 0 ] || set -- linux windows aarch64 macos gcc clang
for name; do
    declare -F "check_$name" > /dev/null ||
        { echo "usage: $0 [linux | windows | aarch64 | macos | gcc | clang] ..." >&2; exit 2; }
done
install_reference
for name; do
    echo "== $name"
    "check_$name"
done
