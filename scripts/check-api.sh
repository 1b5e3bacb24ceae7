#!/bin/sh
# usage: check-api.sh COMMIT TARGET_DIR
# Checks that programs written against the libraries of COMMIT still compile.
set -eu
commit=$1
export CARGO_TARGET_DIR="$2"
work="$CARGO_TARGET_DIR/api"
libraries="agent code eval local model tools transcript"
packages="--workspace --exclude yoke-cli --exclude yoke-fleet"

checker="$CARGO_TARGET_DIR/tools/bin/cargo-semver-checks"
[ -x "$checker" ] ||
    cargo install cargo-semver-checks --version 0.51.0 --locked --debug --root "$CARGO_TARGET_DIR/tools"

if [ ! -d "$work/$commit" ]; then
    mkdir -p "$work/$commit"
    git archive "$commit" | tar -x -C "$work/$commit"
fi

# JSON is an unstable output of rustdoc. Only rustdoc gets the variable, so that nothing is rebuilt.
cat > "$work/rustdoc" <<'END'
#!/bin/sh
RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Z unstable-options --output-format json \
    --document-private-items --document-hidden-items --cap-lints allow
END
chmod +x "$work/rustdoc"

# Writes the API of the tree in $1 to the folder $2.
describe() {
    rm -rf "$2" "$CARGO_TARGET_DIR/doc"
    # shellcheck disable=SC2086
    (cd "$1" && RUSTDOC="$work/rustdoc" cargo doc --locked --no-deps --lib $packages)
    mv "$CARGO_TARGET_DIR/doc" "$2"
}
describe "$work/$commit" "$work/old"
describe . "$work/new"

# The checker cannot follow a re-export into another crate, and would call this struct missing.
# crates/agent/tests/library/released.rs checks its path, fields and traits instead.
jq -c '(.index[] | select(.name == "SandboxSettings") | .visibility) = "crate"' \
    "$work/old/yoke_tools.json" > "$work/old/edited.json"
mv "$work/old/edited.json" "$work/old/yoke_tools.json"

status=0
for library in $libraries; do
    "$checker" semver-checks --release-type minor \
        --baseline-rustdoc "$work/old/yoke_$library.json" \
        --current-rustdoc "$work/new/yoke_$library.json" || status=1
done

# The release's example, as it was written, against today's crates.
example=crates/agent/examples/as_released.rs
trap 'rm -f "$example"' EXIT
cp "$work/$commit/crates/agent/examples/own_loop.rs" "$example"
# shellcheck disable=SC2086
cargo check --locked $packages --example as_released --test library || status=1
exit $status
