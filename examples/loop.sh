#!/bin/sh
# The loop of `yoke run`, owned by you: loop.sh TASK [TRANSCRIPT]
# Settings come from yoke.toml, or from variables such as YOKE_DEVICE and YOKE_CONFIG.
# shellcheck disable=SC2094,SC2129 # each filter reads the file to its end before it appends
t=${2:-transcript.jsonl}

yoke codec message --user "${1:?usage: loop.sh TASK [TRANSCRIPT]}" > "$t"
while yoke status --running < "$t"; do
    yoke llm --agent --input-format typed --output-format typed < "$t" | yoke codec fold >> "$t"
    yoke gate < "$t" >> "$t"    # validate, apply the policy, ask a person
    yoke act < "$t" >> "$t"     # run what was allowed
    yoke review < "$t" >> "$t"  # optional: check a stretch of work, and roll it back
    yoke compact < "$t" >> "$t" # optional: stay inside the window
done
yoke status --answer < "$t"
