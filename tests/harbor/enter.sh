#!/bin/sh
# Usage, in a new mount namespace: enter.sh ROOT FOLDER COMMAND
# Runs COMMAND in FOLDER, with ROOT as `/` and the host's programs mounted read-only.
set -eu

for folder in /bin /etc /lib /lib64 /sbin /usr; do
    if [ -d "$folder" ]; then
        mkdir -p "$1$folder"
        mount --rbind -o ro "$folder" "$1$folder"
    fi
done
for folder in /dev /proc; do
    mkdir -p "$1$folder"
    mount --rbind "$folder" "$1$folder"
done
exec chroot "$1" env --chdir="$2" bash -c "$3"
