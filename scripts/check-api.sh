#!/bin/sh
# usage: check-api.sh COMMIT TARGET_DIR
# Checks that programs written against the libraries of COMMIT still compile.
set -eu
commit=$1
export CARGO_TARGET_DIR="$2"
work="$CARGO_TARGET_DIR/api"
libraries="agent code eval local model tools transcript"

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
    (cd "$1" && RUSTDOC="$work/rustdoc" cargo doc --locked --no-deps --lib --workspace \
        --exclude yoke-cli --exclude yoke-fleet)
    mv "$CARGO_TARGET_DIR/doc" "$2"
}
describe "$work/$commit" "$work/old"
describe . "$work/new"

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
cargo check --locked --workspace --example as_released || status=1
exit $status
