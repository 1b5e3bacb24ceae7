#!/bin/sh
# A picture of a report, as in the manual: screenshot.sh PAGE.html PICTURE.png [HEIGHT]
set -eu

page=$(realpath "${1:?name a page of yoke report}")
picture=$(realpath "${2:?name the picture to write}")
height=${3:-1500}
profile=$(mktemp -d)
trap 'rm -rf "$profile"' EXIT

# Chromium's own sandbox does not start for root.
set --
[ "$(id -u)" -ne 0 ] || set -- --no-sandbox
chromium --headless --disable-gpu --disable-background-networking --hide-scrollbars "$@" \
    --user-data-dir="$profile" --window-size="1200,$height" --virtual-time-budget=2000 \
    --screenshot="$picture" "file://$page"
