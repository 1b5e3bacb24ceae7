#!/bin/sh
# usage: check-platforms.sh TARGET_DIR
# Type-checks the portable crates for other systems. Nothing is linked or run.
set -eu
target_dir=$1
version=$(rustc --version | cut -d ' ' -f 2)

# Prints the sysroot that has the standard library for a platform, after installing it if need be.
sysroot_for() {
    own=$(rustc --print sysroot)
    if [ -d "$own/lib/rustlib/$1" ] || rustup target add "$1" > /dev/null 2>&1; then
        echo "$own"
        return
    fi
    prefix="$target_dir/std/$1-$version"
    if [ ! -d "$prefix/lib/rustlib/$1" ]; then
        micromamba create --yes --quiet --no-deps --prefix "$prefix" --override-channels \
            -c conda-forge "rust-std-$1=$version" >&2
    fi
    echo "$prefix"
}

check() {
    platform=$1
    shift
    sysroot=$(sysroot_for "$platform")
    RUSTFLAGS="--sysroot $sysroot -D warnings" cargo check --locked --target "$platform" "$@"
}

check x86_64-pc-windows-msvc -p yoke-text -p yoke-sys -p yoke-transcript
# Every other crate needs a C compiler for the platform, for TLS, QuickJS, tree-sitter or llama.cpp.
check aarch64-apple-darwin -p yoke-text -p yoke-sys -p yoke-transcript -p yoke-checkpoint -p yoke-sandbox
