#!/usr/bin/env bash
# Builds the fake driver and the fake NVRTC in a directory. With that directory first in
# LD_LIBRARY_PATH and PYTHONPATH, the launcher and the real PyCUDA run the kernels on the host.
# Needs the CUDA toolkit's cuda.h, and a `python` that has JAX.
set -euo pipefail
mkdir -p "$1"
source_directory=$(cd "$(dirname "$0")" && pwd)
tools=$source_directory/../../../tools
cd "$1"

"$tools/failing_driver.sh" -c -o failing.o
g++ -std=c++17 -O1 -Wall -Wno-missing-field-initializers -fPIC -shared -Wl,-soname,libcuda.so.1 \
    -I"$("$tools/cuda_root.sh")/include" \
    -isystem "$(python -c 'import jax.ffi; print(jax.ffi.include_dir())')" \
    "$source_directory"/*.cpp failing.o -o libcuda.so.1

# Every module reads the same headers first, so they are precompiled.
cp "$source_directory"/{device.h,grid.h,sitecustomize.py} .
echo -std=c++17 -Og -march=native -ffp-contract=off -fPIC -fno-exceptions -pipe -w > flags
g++ @flags -x c++-header device.h
