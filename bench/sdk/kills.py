#!/usr/bin/env python3
"""Kills a Python host or its binary at random moments, and resumes, while a tool keeps a ledger.

No payment may be made twice, each one that is recorded as made must be in the ledger, and each
other one must be reported as possibly done. YOKE_BIN names the binary.
"""

import argparse
import os
import random
import signal
import sys
import time
from collections import Counter
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "sdk/python/src"))

import yoke

PAYMENTS = 12


@yoke.tool(effect="irreversible")
def pay(number: int, context: yoke.Context) -> str:
    """Lingers on both sides of its effect, so that kills land before and after it."""
    time.sleep(0.001)
    with context.transcript.with_suffix(".ledger").open("a") as ledger:
        ledger.write(f"{number}\n")
    time.sleep(0.001)
    return "Paid."


def new_agent() -> yoke.Agent:
    script = yoke.Script(*(yoke.call(pay, number=number) for number in range(PAYMENTS)), "Done.")
    return yoke.Agent(script, tools=[pay], settings={"autonomy": "alone"})


def host(transcript: Path, parent: Connection) -> None:
    """Tells its parent which binary it has, and then whether it finished before that was killed."""
    agent = new_agent()
    parent.send(agent._client.connection()._process.pid)
    try:
        parent.send(agent.conversation(transcript).run().status)
    except yoke.ProcessError:
        parent.send("killed")
    # Until the parent has decided, the binary's id must not pass to another process.
    parent.recv()


def run_until_killed(transcript: Path, victim: str, waits_for_payment: bool, delay: float) -> bool:
    """Says whether the kill came before the end of the conversation."""
    ours, theirs = get_context("fork").Pipe()
    process = get_context("fork").Process(target=host, args=(transcript, theirs))
    ledger = transcript.with_suffix(".ledger")
    size = ledger.stat().st_size
    process.start()
    theirs.close()
    binary = ours.recv()
    # However slow the machine is, half of the kills come once payments are under way.
    while waits_for_payment and ledger.stat().st_size == size and not ours.poll(0.0005):
        pass
    if not ours.poll(delay):
        if victim == "host":
            process.kill()
            process.join()
            return True
        os.kill(binary, signal.SIGKILL)
    ending = ours.recv()
    ours.send(None)
    process.join()
    if ending not in ("done", "killed"):
        sys.exit(f"{transcript.name} ended as {ending}")
    return bool(ending == "killed")


def audit(chat: yoke.Conversation, tally: Counter[str]) -> None:
    paid = Counter(map(int, chat.transcript.with_suffix(".ledger").read_text().split()))
    results = [event for event in chat.history() if isinstance(event, yoke.ToolResult)]
    if len(results) != PAYMENTS:
        sys.exit(f"{chat} has {len(results)} results")
    for number, result in enumerate(results):
        is_in_doubt = "may have taken effect" in result.text
        if paid[number] not in ((0, 1) if is_in_doubt else (1,)):
            sys.exit(f"{chat}: payment {number} was made {paid[number]} times: {result.text}")
        tally["payments"] += 1
        tally["in doubt"] += is_in_doubt
        tally["in doubt and made"] += is_in_doubt * paid[number]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    chance = random.Random(args.seed)
    kills = Counter[str]()
    tally = Counter[str]()
    with TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        agent = new_agent()
        while kills.total() < args.kills:
            chat = agent.conversation()
            chat.prompt("Pay.")
            chat.transcript.with_suffix(".ledger").touch()
            while kills.total() < args.kills:
                victim = chance.choice(["host", "binary"])
                moment = (chance.random() < 0.5, chance.uniform(0, 0.02))
                if not run_until_killed(chat.transcript, victim, *moment):
                    break
                kills[victim] += 1
            chat.run()
            audit(chat, tally)
    print(f"{kills.total()} kills {dict(kills)}, and no effect repeated: {dict(tally)}")


if __name__ == "__main__":
    main()
