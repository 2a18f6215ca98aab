#!/usr/bin/env bash
# Prints the package's run-time requirements, for installing them without the package.
set -euo pipefail
sed -n '/^install_requires/,/^$/s/^  *//p' "$(dirname "$0")/../setup.cfg"
