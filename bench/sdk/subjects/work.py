"""The work that every subject does: `SUBJECT.py CONVERSATIONS STEPS`."""

import asyncio
import sys
from collections.abc import Awaitable, Callable

CONVERSATIONS, STEPS = map(int, sys.argv[1:])
PROMPT = "Look up each key."
everyone = asyncio.Barrier(CONVERSATIONS)


async def look_up(key: int) -> str:
    """Gives the value of a key."""
    # Waiting for the others keeps all conversations open at once.
    await everyone.wait()
    return f"value {key}"


def run_all(converse: Callable[[], Awaitable[object]]) -> None:
    async def main() -> None:
        print(*await asyncio.gather(*(converse() for _ in range(CONVERSATIONS))))

    asyncio.run(main())
