#!/bin/sh
# usage: check-installs.sh TARGET_DIR archive|git|crates...
# Installs yoke outside the checkout in each way, and runs the weather task on the default model
# with an empty KV cache. It fails on a wrong answer, or on code that leaves the CPU's features unused.
set -eu
checkout=$PWD
target=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R examples/weather "$scratch"
cd "$scratch"

install_with_cargo() {
    RUSTFLAGS='-C target-cpu=native' cargo install --target-dir "$target" --root "$way" "$@"
}

from_archive() {
    tar -xzf "$target"/dist/yoke-*.tar.gz --strip-components 1 -C archive
}

from_git() {
    install_with_cargo --locked --git "file://$checkout" yoke-cli
}

from_crates() {
    (cd "$checkout" && cargo package --locked --no-verify --target-dir "$scratch/packaged")
    for file in packaged/package/*.crate; do
        tar -xzf "$file"
        folder=$(basename "$file" .crate)
        [ "${folder%-*}" = yoke-cli ] || echo "patch.crates-io.${folder%-*}.path = '$scratch/$folder'"
    done > patches.toml
    install_with_cargo --config patches.toml --path yoke-cli-*
}

for way in "$@"; do
    mkdir "$way"
    "from_$way"
    "$way/bin/yoke" pull > /dev/null
    if "$way/bin/yoke" doctor | grep unused; then exit 1; fi
    start=$(date +%s)
    answer=$("$way/bin/yoke" run --config weather/yoke.toml -c local.cache_mb=0 \
        "What is the weather in Banja Luka today? I need the temperature in celsius." < /dev/null)
    echo "$way, $(($(date +%s) - start)) s: $answer"
    echo "$answer" | grep -q 15
done
