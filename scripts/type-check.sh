#!/bin/sh
# Runs mypy on all Python that is not a test, folder by folder, since module names repeat.
set -eu

git ls-files '*.py' ':!tests' | sed 's,/[^/]*$,,' | sort -u | while read -r folder; do
    MYPYPATH=tests/interop:tests/fleet:sdk/python/src:bench/overhead "$1" --strict --ignore-missing-imports \
        --follow-imports=silent "$folder"/*.py
done
