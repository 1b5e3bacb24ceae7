#!/bin/sh
# An actor: actor.sh TRANSCRIPT WAKE-FLAGS...
#     actor.sh desk.jsonl --mailbox inbox --prompt "Answer this letter."
# It ends when a turn fails or waits for a person. Start it again, and it goes on from there.
set -eu
t=${1:?usage: actor.sh TRANSCRIPT WAKE-FLAGS...}
shift

# A new message would drop the calls of a turn that is unfinished, so finish that first.
if [ -s "$t" ] && [ "$(yoke status --json < "$t" | jq -r .status)" != "done" ]; then
    yoke run --transcript "$t" < /dev/null
fi
while :; do
    yoke wake "$@" >> "$t"
    yoke run --transcript "$t" < /dev/null
done
