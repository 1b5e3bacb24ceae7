#!/bin/sh
# yoke has checked the arguments against the schema, so they are one number and two known words.
tr -d '{}" ' | tr ',' '\n' | awk -F: '
    { argument[$1] = $2 }
    END {
        value = argument["temperature"]
        celsius = argument["from"] == "celsius" ? value : (value - 32) * 5 / 9
        result = argument["to"] == "celsius" ? celsius : celsius * 9 / 5 + 32
        printf "%g %s is %.4g %s.\n", value, argument["from"], result, argument["to"]
    }'
