#!/usr/bin/env bash
# Gathers in a directory the wheels that `./run gpu --kit` needs on a GPU machine with no network.
# They are for $PYTHON, by default python3.12. A PyCUDA that is already in the directory is kept.
set -euo pipefail
[ $# = 1 ] || { echo "usage: ./run gpu-kit DIR" >&2; exit 2; }
mkdir -p "$1"
kit=$(realpath "$1") work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
cd "$(dirname "$0")/.."
export PIP_DISABLE_PIP_VERSION_CHECK=1

python=${PYTHON:-$(PYENV_VERSION=3.12 python3.12 -c "import sys; print(sys.executable)")}
"$python" -m venv "$work_directory/venv"
PATH=$work_directory/venv/bin:$PATH
tag=$(python -c 'import sys; print("cp%d%d" % sys.version_info[:2])')
if ! compgen -G "$kit/pycuda-*-$tag-*.whl" > /dev/null; then
    python -m pip install --quiet numpy setuptools
    tools/build_pycuda.sh "$kit"
fi

# A build in the checkout would leave files there, and reuse stale ones.
source=$work_directory/source wheels=$work_directory/wheels
mkdir "$source"
cp -r mrgstreams setup.* pyproject.toml README.md LICENSE "$source"
# Only this package may ignore its required Python. For the others that selects their version.
python -m pip wheel --quiet --no-deps --ignore-requires-python --wheel-dir "$wheels" "$source"
tools/list_requirements.sh > "$work_directory/requirements.txt"
python -m pip wheel --quiet --wheel-dir "$wheels" --requirement "$work_directory/requirements.txt" \
    "$kit"/pycuda-*-"$tag"-*.whl hypothesis pytest pytest-xdist
rm -f "$wheels"/{llvmlite,numba,numpy,pillow,scipy}-*.whl  # large, and a GPU machine has its own

# Only the wheels that are listed here belong to the kit, whatever else the directory holds.
(cd "$wheels" && ls) > "$kit/wheels.txt"
cp "$wheels"/* "$kit"
echo "$(wc -l < "$kit/wheels.txt") wheels for $tag, $(du -sm "$wheels" | cut -f1) MB, in $kit"
