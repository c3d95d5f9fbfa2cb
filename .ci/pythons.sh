#!/usr/bin/env bash
# Runs the quick tests of query/ and evaluate/ on two more Pythons, which micromamba installs:
#   oldest   every version that pyproject.toml states as a floor; the adapters' tests run too
#   newest   the newest Python, with the newest packages
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export NUMBA_CACHE_DIR=$scratch/kernels

# The least version of a package; with no name, of Python.
floor() {
    grep -oP "(?<=\"$1>=)[0-9.]+" pyproject.toml | head -1
}

create() {
    local name=$1
    shift
    micromamba create --quiet --yes --prefix "$scratch/$name" --override-channels --channel conda-forge pip "$@"
}

install() {
    local name=$1
    shift
    "$scratch/$name/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile --prefer-binary \
        --editable ".[generator]" hypothesis markdown mpmath pandas polars pytest pytest-xdist xarray "$@"
}

run() {
    local python=$scratch/$1/bin/python
    shift
    "$python" -c "import h5py, numpy, sys; print(sys.version, 'NumPy', numpy.__version__, 'h5py', h5py.__version__)"
    "$python" -m pytest --quiet --numprocesses "${WORKERS:-2}" -m "not slow" --junitxml="$scratch/report.xml" \
        tests/query tests/evaluate "$@"
    if grep -q -e 'type="pytest.skip"' -e 'collection skipped' "$scratch/report.xml"; then
        echo "$python skipped a test" >&2
        exit 1
    fi
}

oldest() {
    # "name>=1.2" becomes "name==1.2.*". PyTorch comes from conda-forge, which has a build without CUDA.
    # python-flint's floor has no build for the oldest Python.
    grep -oP '"\K[a-z][\w-]*(\[\w+\])?>=[0-9.]+' pyproject.toml | sed -E 's/\[.*\]//; s/>=(.*)/==\1.*/' |
        grep -v -e ^hatchling -e ^pip -e ^python-flint >"$scratch/floors.txt"
    create oldest "python=$(floor '')" "pytorch=$(floor torch).*=cpu_generic*" "numpy=$(floor numpy)"
    # The oldest scikit-learn does not see the column names of a later polars.
    install oldest --constraint "$scratch/floors.txt" jax liac-arff matplotlib "polars==1.20.*" pyarrow scikit-learn
    run oldest tests/adapters
}

newest() {
    create newest python hdf5
    # h5py is compiled where it has no wheel yet.
    HDF5_DIR=$scratch/newest CFLAGS=-O0 install newest pyarrow
    run newest
}

for name in ${1:-oldest newest}; do
    "$name"
done
