#!/bin/sh
# Installs the system packages that are missing for `build`, `test` or `npm`, and says so.
set -eu

has() { command -v "$1" > /dev/null 2>&1; }

# bindgen needs the library, and clang's own headers beside it.
has_libclang() {
    [ -n "${LIBCLANG_PATH:-}" ] || [ "$(uname)" = Darwin ] && return 0
    for file in /usr/lib/llvm-*/lib/libclang.so /usr/lib64/libclang.so /usr/lib/libclang.so; do
        [ -e "$file" ] && return 0
    done
    return 1
}

missing=""
# need APT DNF PACMAN BREW: the package's name for each manager
need() {
    if has apt-get; then missing="$missing $1"
    elif has dnf; then missing="$missing $2"
    elif has pacman; then missing="$missing $3"
    else missing="$missing $4"
    fi
}

for purpose in "$@"; do
    case $purpose in
    build)
        has c++ || need g++ gcc-c++ gcc gcc
        has cmake || need cmake cmake cmake cmake
        has_libclang || need libclang-dev clang-devel clang llvm
        ;;
    npm)
        has npm || need npm npm npm node
        ;;
    test)
        for program in cppcheck curl git jq openssl tmux chromium; do
            has $program || need $program $program $program $program
        done
        has shellcheck || need shellcheck ShellCheck shellcheck shellcheck
        has ps || need procps procps-ng procps-ng ps
        has npm || need npm npm npm node
        python3 -c 'import ensurepip' 2> /dev/null || need python3-venv python3 python python
        if ! cargo fmt --version > /dev/null 2>&1 || ! cargo clippy --version > /dev/null 2>&1; then
            rustup component add rustfmt clippy
        fi
        ;;
    esac
done
[ -n "$missing" ] || exit 0

echo "Installing what is missing:$missing" >&2
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
# shellcheck disable=SC2086 # the list is meant to split into words
if has apt-get; then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
elif has dnf; then
    as_root dnf install -y $missing
elif has pacman; then
    as_root pacman -S --needed --noconfirm $missing
elif has brew; then
    brew install $missing
else
    echo "No known package manager is here. Install those by hand, and run make again." >&2
    exit 1
fi
