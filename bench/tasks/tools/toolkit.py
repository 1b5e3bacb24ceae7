"""What the tool sets share: forgiving look-ups, and the calling convention."""

import json
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


def words(text: str) -> set[str]:
    """Letters and digits apart and plurals dropped, so that "AB12" is "ab-12"."""
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+|\d+", text.lower())}


def pick(query: str, names: Iterable[str], hint: str) -> str:
    """The one name that the query contains or is part of; otherwise exits with the hint."""
    asked = words(query)
    found = [name for name in names if words(name) <= asked or asked <= words(name)]
    if not asked or len(found) != 1:
        sys.exit(f"No match for {query!r}. {hint}")
    return found[0]


def look_up(query: str, table: Mapping[str, T], hint: str) -> T:
    return table[pick(query, table, hint)]


def confirmation(*details: str) -> str:
    """A code that only the right details give, so that tools need no state."""
    return str(10000 + zlib.crc32("|".join(details).encode()) % 90000)


def serve(*tools: Callable[..., object]) -> None:
    """Runs the tool named on the command line, with the JSON arguments on stdin."""
    tool = {tool.__name__: tool for tool in tools}[sys.argv[1]]
    result = tool(**json.load(sys.stdin))
    print(result if isinstance(result, str) else json.dumps(result))
