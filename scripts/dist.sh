#!/bin/sh
# Builds DIR/yoke-VERSION-SYSTEM.tar.gz, which runs on any CPU of this architecture. llama.cpp's code
# for each kind of CPU is a library in lib/yoke, and the best one is loaded at run time.
set -eu
out=$1

# shellcheck disable=SC2016 # $ORIGIN is for the loader
case $(uname) in
Darwin) search='-C link-arg=-Wl,-rpath,@executable_path/../lib/yoke' ;;
# The older kind of search path holds for the libraries' own libraries too.
*) search='-C link-arg=-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib/yoke' ;;
esac

# These flags replace the checkout's own, which build for this CPU alone.
built=$(RUSTFLAGS=$search cargo build --release --locked -p yoke-cli --features dynamic-backends \
    --target-dir "$out/build" --message-format json-render-diagnostics)
llama=$(echo "$built" | sed -n 's/.*"out_dir":"\([^"]*llama-cpp-sys-2[^"]*\)".*/\1/p')

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
root=$stage/yoke
mkdir -p "$root/bin" "$root/lib/yoke" "$root/share/doc/yoke" "$root/share/zsh/site-functions" \
    "$root/share/bash-completion/completions" "$root/share/fish/vendor_completions.d"
cp "$out/build/release/yoke" "$root/bin"
find "$llama"/lib* "$llama/backends" \( -name '*.so*' -o -name '*.dylib' \) \
    -exec cp -P {} "$root/lib/yoke" \;
cp -R README.md LICENSE-APACHE LICENSE-MIT docs examples "$root/share/doc/yoke"

yoke=$root/bin/yoke
"$yoke" man "$root/share/man/man1" 2> /dev/null
"$yoke" completions bash > "$root/share/bash-completion/completions/yoke"
"$yoke" completions zsh > "$root/share/zsh/site-functions/_yoke"
"$yoke" completions fish > "$root/share/fish/vendor_completions.d/yoke.fish"

name=$(echo "$("$yoke" --version) $(uname -sm)" | tr '[:upper:] ' '[:lower:]-')
mv "$root" "$stage/$name"
rm -f "$out"/yoke-*.tar.gz
tar -czf "$out/$name.tar.gz" -C "$stage" "$name"
echo "$out/$name.tar.gz"
