#!/usr/bin/env bash
# Prints the directory of the CUDA toolkit whose nvcc is on PATH.
set -euo pipefail
realpath "$(nvcc --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ TOP=//p')"
