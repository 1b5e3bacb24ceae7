#!/bin/sh
# Plan, then execute: plan.sh TASK [TRANSCRIPT]
# One turn with no tools makes the plan. Each step is then a prompt, with a step budget of its own.
set -eu
task=${1:?usage: plan.sh TASK [TRANSCRIPT]}
t=${2:-transcript.jsonl}

yoke codec message --user "Split this task into at most five steps. Reply with a numbered list only.
$task" > "$t"
plan=$(yoke llm --input-format typed < "$t")
yoke codec message --assistant "$plan" >> "$t"

steps=$(printf '%s\n' "$plan" | sed -n 's/^ *[0-9][0-9]*[.)] *//p')
printf '%s\n' "${steps:?the model gave no numbered list}" | while IFS= read -r step; do
    yoke run --transcript "$t" --max-steps 10 "Do only this step now: $step" < /dev/null
done
