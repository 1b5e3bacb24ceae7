#!/bin/sh
# Puts conda-forge's build of a program in DIR/bin, unless the program is here already.
# Usage: install-from-conda.sh PROGRAM PACKAGE DIR
set -eu

has() { command -v "$1" > /dev/null 2>&1; }

if has "$1" || [ -x "$3/bin/$1" ]; then exit 0; fi
for manager in micromamba mamba conda; do
    if has $manager; then
        exec $manager create --yes --quiet --prefix "$3" --override-channels -c conda-forge "$2"
    fi
done
echo "Install $1, or micromamba to fetch it with, and run make again." >&2
exit 1
