#!/usr/bin/env bash
# All tests that need a GPU. Usage: tests/gpu/run.sh PYTHON [PYTEST'S OPTIONS]
# `make test-gpu` runs this after its set-up, which a machine without a network must do without.
cd "$(dirname "$0")/../.." || exit
python=$1
shift
status=0
"$python" -m pytest -m "gpu and shares_gpu" --numprocesses auto --maxprocesses 8 --maxschedchunk 1 "$@" tests/gpu || status=1
# CuPy needs seconds to compile each reduction that uses CUB, and the first part has tried those.
CUPY_ACCELERATORS='' "$python" -m pytest -m "gpu and not shares_gpu" "$@" tests/gpu tests/docs || status=1
exit $status
