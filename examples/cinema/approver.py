"""Stands in for a person, who would never want more than four tickets."""

import json
import sys

question = json.load(sys.stdin)
if question["arguments"]["quantity"] > 4:
    print(f"{question['cost']:g} is too much")
    sys.exit(1)
