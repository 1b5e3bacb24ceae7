#!/bin/sh
# Summarising on your own schedule: summarise.sh TASK [TRANSCRIPT]
# `yoke compact` waits for a full window. This loop also summarises every EVERY steps.
# shellcheck disable=SC2094,SC2129 # each filter reads the file to its end before it appends
t=${2:-transcript.jsonl}
steps=0

yoke codec message --user "${1:?usage: summarise.sh TASK [TRANSCRIPT]}" > "$t"
while yoke status --running < "$t"; do
    if [ "$steps" -gt 0 ] && [ $((steps % ${EVERY:-10})) -eq 0 ]; then
        yoke compact --force < "$t" >> "$t"
    fi
    yoke llm --agent --input-format typed --output-format typed < "$t" | yoke codec fold >> "$t"
    yoke act < "$t" >> "$t"
    yoke compact < "$t" >> "$t"
    steps=$((steps + 1))
done
yoke status --answer < "$t"
