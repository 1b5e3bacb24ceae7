#!/bin/sh
# usage: fuzz.sh TARGET_DIR SECONDS [PARSER...]
# Fuzzes each parser for that long. A panic, 5 seconds for one input or 1 GiB of memory is a failure.
set -eu
work="$1/fuzz"
seconds=$2
PATH="$1/tools/bin:$PATH"
command -v cargo-fuzz > /dev/null ||
    cargo install cargo-fuzz --locked --debug --root "$1/tools"
shift 2

# The parsers' crates need little optimisation, and their hundreds of dependencies take long with more.
export CARGO_PROFILE_RELEASE_OPT_LEVEL=1
parsers=${*:-$(cargo fuzz list)}
for parser in $parsers; do
    corpus="$work/corpus/$parser"
    mkdir -p "$corpus"
    case $parser in
        transcript) cp crates/cli/tests/samples/*.jsonl "$corpus" ;;
        *) cp fuzz/inputs/"$parser"/* "$corpus" ;;
    esac
    cargo fuzz run --sanitizer none --features targets --codegen-units 16 --target-dir "$work" \
        "$parser" "$corpus" -- -max_total_time="$seconds" -timeout=5 -rss_limit_mb=1024 \
        -max_len=16384 -print_final_stats=1
done
