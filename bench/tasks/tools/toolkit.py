"""What the tool sets share: look-ups that fail as real services do, and the calling convention."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


def words(text: str) -> set[str]:
    """Letters and digits apart and plurals dropped, so that "AB12" is "ab-12"."""
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+|\d+", text.lower())}


def matching(query: str, names: Iterable[str]) -> list[str]:
    """The names that the query contains or is part of."""
    asked = words(query)
    return [name for name in names if asked and (words(name) <= asked or asked <= words(name))]


def by_name(query: str, table: Mapping[str, T], kind: str) -> T:
    """The one entry that the query names; otherwise the call fails."""
    found = matching(query, table)
    if len(found) != 1:
        sys.exit(f"No {kind} matches {query!r}.")
    return table[found[0]]


def by_id(key: str, table: Mapping[str, T], kind: str) -> T:
    """The entry with exactly this id; otherwise the call fails."""
    if key not in table:
        sys.exit(f"There is no {kind} with the id {key!r}.")
    return table[key]


def serve(*tools: Callable[..., object]) -> None:
    """Runs the tool named on the command line, with the JSON arguments on stdin."""
    tool = {tool.__name__: tool for tool in tools}[sys.argv[1]]
    result = tool(**json.load(sys.stdin))
    print(result if isinstance(result, str) else json.dumps(result))
