#!/bin/sh
# Writes constraints.txt from what the environment in .venv holds.
set -eu
cd "$(dirname "$0")/.."
{
    echo "# The versions that the tests pass with. Written by tools/pin.sh."
    .venv/bin/python -m pip list --format freeze --exclude-editable --exclude pip --exclude setuptools
} >constraints.txt
