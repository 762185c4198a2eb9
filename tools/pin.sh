#!/bin/sh
# Writes constraints.txt from what the environment in .venv holds. Make that with Python 3.11.
set -eu
cd "$(dirname "$0")/.."
{
    echo "# The versions that the tests pass with. Written by tools/pin.sh."
    .venv/bin/python -m pip list --format freeze --exclude-editable --exclude pip --exclude setuptools |
        sed -E 's/^(contourpy|numpy|scipy)==.*/&; python_version < "3.15"/'
    # No release of these has wheels for both Python 3.11 and 3.15.
    echo 'contourpy==1.4.0; python_version >= "3.15"'
    echo 'numpy==2.5.5; python_version >= "3.15"'
    echo 'scipy==1.18.1; python_version >= "3.15"'
} >constraints.txt
