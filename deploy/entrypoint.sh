#!/bin/sh
# Runs its arguments with the kernels that were compiled when the image was built.
set -eu

# Numba keeps kernels for one kind of processor, so they are made for a kind that nearly all
# servers can run. On any other, a worker compiles its own.
if [ "$(uname -m)" != x86_64 ]; then
    export NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES=
elif grep -qw avx2 /proc/cpuinfo && grep -qw bmi2 /proc/cpuinfo && grep -qw fma /proc/cpuinfo; then
    export NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=
fi
# Numba reads its cache only where it may also write.
mkdir -p "$NUMBA_CACHE_DIR"
cp -R /opt/paribus/kernels/. "$NUMBA_CACHE_DIR"
exec "$@"
