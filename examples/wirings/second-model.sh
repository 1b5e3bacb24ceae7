#!/bin/sh
# A second model reviews the first: second-model.sh TASK REVIEWER [TRANSCRIPT]
# The reviewer is a device. It has no tools, and reads only the task, the answer and the diff.
set -eu
task=${1:?usage: second-model.sh TASK REVIEWER [TRANSCRIPT]}
reviewer=${2:?name the device that reviews}
t=${3:-transcript.jsonl}

prompt=$task
for _ in 1 2 3; do
    answer=$(yoke run --transcript "$t" -- "$prompt" < /dev/null)
    changes=$(yoke diff --transcript "$t" --to 1)
    verdict=$(printf 'Task: %s\n\nAnswer: %s\n\nChanges:\n%s\n' "$task" "$answer" "$changes" |
        yoke llm -d "$reviewer" --system "Review this work. Reply ACCEPT, or say what is wrong." -)
    case $verdict in
        ACCEPT*) printf '%s\n' "$answer" && exit ;;
    esac
    prompt="A reviewer says: $verdict"
done
echo "rejected three times; see yoke show $t" >&2
exit 1
