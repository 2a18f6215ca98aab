#!/usr/bin/env bash
# Compiles every function of the driver as a weak one that fails. The arguments go to the compiler.
set -euo pipefail
printf '#include <%s>\n' cuda.h cudaProfiler.h |
    gcc -E -P -I"$("$(dirname "$0")/cuda_root.sh")/include" - |
    tr '\n' ' ' | grep -oP 'CUresult\s+\Kcu\w+(?=\s*\()' | sort -u |
    sed 's|.*|__attribute__((weak)) int &(void) { return 801; /* not supported */ }|' |
    gcc -fPIC "$@" -x c -
