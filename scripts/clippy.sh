#!/bin/sh
# Compiles one of yoke's crates through Clippy, for RUSTC_WORKSPACE_WRAPPER. `cargo clippy` would
# first check every dependency anew, which takes minutes.
exec clippy-driver "$@" -D warnings
