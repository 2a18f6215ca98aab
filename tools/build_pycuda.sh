#!/usr/bin/env bash
# Builds a wheel of PyCUDA in a directory, for the `python` on PATH, which must have setuptools and
# NumPy. Needs the CUDA toolkit, but no driver.
set -euo pipefail
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
tools=$(cd "$(dirname "$0")" && pwd) wheels=$(realpath -m "$1")
cd "$work_directory"

"$tools/failing_driver.sh" -shared -Wl,-soname,libcuda.so.1 -o libcuda.so  # only to link against
python -m pip download --quiet --no-deps --no-build-isolation --no-binary pycuda pycuda==2026.1
tar xf pycuda-*.tar.gz --strip-components 1
python configure.py --cuda-root="$("$tools/cuda_root.sh")" --cudadrv-lib-dir="$work_directory" \
    --no-cuda-enable-curand --cxxflags="${OPTIMIZATION:--O1},-g0,-w"
python -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$wheels" .
