#!/bin/sh
# Stands in for GitHub's `gh`, with 60 invented pull requests, so that no account is needed.
if [ $# -ne 6 ] || [ "$1 $2 $3 $5" != "pr list --state --json" ]; then
    echo "usage: gh.sh pr list --state open|closed --json FIELD,FIELD" >&2
    exit 2
fi
jq -n --arg state "$4" --arg fields "$6" '
    [range(1; 61) | {
        number: .,
        title: "\(["Fix", "Test", "Rewrite"][. % 3]) module \(.)",
        state: (if . % 5 == 0 then "closed" else "open" end),
        additions: (. * 89 % 500),
        deletions: (. * 17 % 90)
    } | select(.state == $state) | with_entries(select(.key | IN($fields | split(",")[])))]'
