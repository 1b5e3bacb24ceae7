#!/bin/sh
# A human gate of your own: human-gate.sh TASK [TRANSCRIPT]
# It asks on stderr and reads stdin. Put a mail, a chat message or a ticket in their place.
t=${2:-transcript.jsonl}
export YOKE_AUTONOMY=approve YOKE_ON_ASK=wait

yoke codec message --user "${1:?usage: human-gate.sh TASK [TRANSCRIPT]}" > "$t"
while yoke run --transcript "$t" < /dev/null > /dev/null 2>&1; [ $? -eq 4 ]; do
    call=$(yoke status --json < "$t" | jq -r '.pending[0].call')
    yoke status < "$t" | grep "^waiting $call " >&2
    printf 'y to allow it, or else your reason: ' >&2
    read -r answer || break # with nobody there, the call goes on waiting
    if [ "$answer" = y ]; then
        yoke approve --transcript "$t" "$call"
    else
        yoke deny --transcript "$t" --reason="$answer" "$call"
    fi || exit
done
yoke status --answer < "$t"
