#!/bin/sh
# A search engine with one page, so that the example needs no network and no key.
if grep -qi 'banja luka'; then
    echo "Cloudy, 59 degrees fahrenheit."
else
    echo "No results. This example knows only the weather in Banja Luka." >&2
    exit 1
fi
