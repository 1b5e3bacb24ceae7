#!/bin/sh
# Puts conda-forge's build of Temporal's CLI in DIR/bin, unless `temporal` is here already.
set -eu

has() { command -v "$1" > /dev/null 2>&1; }

if has temporal || [ -x "$1/bin/temporal" ]; then exit 0; fi
for manager in micromamba mamba conda; do
    if has $manager; then
        exec $manager create --yes --quiet --prefix "$1" --override-channels -c conda-forge temporalio-cli
    fi
done
echo "Install Temporal's CLI, or micromamba to fetch it with, and run make again." >&2
exit 1
