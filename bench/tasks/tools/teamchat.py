"""A team's chat. Names start with the resource, results have an `ok` flag, and cursors page."""

import base64
import json
import re
import sys
from typing import NamedTuple, NoReturn

from toolkit import matching, serve


class User(NamedTuple):
    name: str
    real_name: str
    title: str
    phone: str
    tz: str


class Channel(NamedTuple):
    name: str
    num_members: int
    creator: str


class Message(NamedTuple):
    ts: str
    user: str
    text: str


USERS = {
    "U02HK7Q": User("aisha", "Aisha Karim", "Buyer", "+1 646 555 0142", "America/New_York"),
    "U02MB3X": User("ben", "Ben Okafor", "Backend Engineer", "+1 512 555 0177", "America/Chicago"),
    "U03CD9L": User("nadia", "Nadia Petrov", "Copywriter", "+1 206 555 0119", "America/Denver"),
    "U03TW5R": User("oliver", "Oliver Strand", "Counsel", "+1 617 555 0163", "America/New_York"),
    "U04FJ2N": User("mei", "Mei Tanaka", "Site Reliability", "+1 503 555 0128", "America/Phoenix"),
    "U04RZ8P": User("rosa", "Rosa Delgado", "Office Manager", "+1 305 555 0154", "America/Chicago"),
    "U05GV4D": User("jonas", "Jonas Weber", "Data Engineer", "+1 720 555 0191", "America/Denver"),
    "U05YA6S": User("chloe", "Chloe Martin", "QA Engineer", "+1 414 555 0136", "America/Chicago"),
}
CHANNELS = {
    "C01GN4A": Channel("general", 64, "U04RZ8P"),
    "C01EK8T": Channel("engineering", 23, "U02MB3X"),
    "C02DP5W": Channel("deploys", 18, "U04FJ2N"),
    "C02XC7H": Channel("tmp-logo-vote", 6, "U03CD9L"),
    "C03NS2B": Channel("incidents", 21, "U02MB3X"),
    "C03MR6Y": Channel("marketing", 9, "U02HK7Q"),
    "C04QF3K": Channel("office", 58, "U04RZ8P"),
    "C04ZL9E": Channel("tmp-db-upgrade", 4, "U04FJ2N"),
    "C05BU1V": Channel("book-club", 12, "U03TW5R"),
    "C05JT7M": Channel("tmp-holiday-party", 15, "U04RZ8P"),
}
# The tools keep no state, so every new channel gets this id, and the other tools accept it.
NEW_CHANNEL = "C09WH2F"
# The newest message comes first.
HISTORY = {
    "C01GN4A": [
        Message("1938090412.000300", "U04RZ8P", "The all-hands slides are on the wiki."),
        Message("1937921877.000100", "U03TW5R", "Please finish the privacy training."),
    ],
    "C01EK8T": [
        Message("1938101530.000900", "U05YA6S", "The flaky checkout test is fixed."),
        Message("1938087214.000400", "U02MB3X", "What's the rate limit on the partner API?"),
        Message("1938002841.000200", "U04FJ2N", "Staging has been moved to the new cluster."),
    ],
    "C02DP5W": [
        Message("1938104466.000700", "U04FJ2N", "Deploy of v4.18.0 failed: migration timed out."),
        Message("1938018023.000500", "U02MB3X", "Deploy of v4.17.2 succeeded."),
        Message("1937931590.000100", "U02MB3X", "Deploy of v4.17.1 succeeded."),
    ],
    "C03NS2B": [
        Message("1938099105.000600", "U04FJ2N", "Search latency is back to normal."),
        Message("1938095382.000200", "U05YA6S", "Customers report that checkout returns 502."),
        Message("1938011749.000100", "U02MB3X", "The email queue is backed up. Looking into it."),
    ],
    "C03MR6Y": [Message("1937840226.000100", "U02HK7Q", "The brochure proofs have arrived.")],
    "C04QF3K": [
        Message("1938103018.001400", "U05YA6S", "Whose blue umbrella is in the lobby?"),
        Message("1938016732.001300", "U04RZ8P", "The fridge gets cleaned out on Fridays."),
        Message("1937930457.001200", "U02MB3X", "The second floor printer is jammed again."),
        Message("1937844191.001100", "U03TW5R", "There are bagels in the kitchen."),
        Message("1937757865.001000", "U04RZ8P", "The fire drill went well. Thanks, everyone."),
        Message("1937671529.000900", "U02HK7Q", "Has anyone seen the HDMI adapter?"),
        Message("1937585273.000800", "U04RZ8P", "Visitors must sign in at the front desk."),
        Message("1937498948.000700", "U04RZ8P", "The guest wifi password is now maple-otter-58."),
        Message("1937412606.000600", "U04FJ2N", "The bike room door sticks, so push hard."),
        Message("1937326384.000500", "U03CD9L", "We are out of oat milk."),
        Message("1937240052.000400", "U04RZ8P", "The standing desks have been installed."),
        Message("1937153711.000300", "U03TW5R", "The big meeting room has a new screen."),
    ],
    "C05BU1V": [Message("1936900140.000100", "U03TW5R", "Our next book is Piranesi.")],
}
REPLIES = {
    "1938087214.000400": [
        Message("1938087590.000500", "U05YA6S", "Not sure, but Mei set it up."),
        Message("1938088123.000600", "U04FJ2N", "It's 450 requests per minute for each key."),
    ],
}
PAGE_SIZE = 5


def fail(error: str, detail: str = "") -> NoReturn:
    sys.exit(json.dumps({"ok": False, "error": error} | ({"detail": detail} if detail else {})))


def check_channel(channel: str) -> None:
    if channel not in CHANNELS and channel != NEW_CHANNEL:
        fail("channel_not_found")


def find_user(user: str) -> User:
    if user not in USERS:
        fail("user_not_found")
    return USERS[user]


def find_message(channel: str, ts: str) -> Message:
    check_channel(channel)
    for message in HISTORY.get(channel, []):
        for candidate in [message, *REPLIES.get(message.ts, [])]:
            if candidate.ts == ts:
                return candidate
    fail("message_not_found")


def shown(message: Message) -> dict[str, object]:
    replies = REPLIES.get(message.ts)
    return message._asdict() | ({"reply_count": len(replies)} if replies else {})


def cursor_at(place: int) -> str:
    return base64.b64encode(f"next:{place}".encode()).decode()


def conversations_list() -> object:
    return {"ok": True, "channels": [{"id": key, **c._asdict()} for key, c in CHANNELS.items()]}


def conversations_history(channel: str, cursor: str = "") -> object:
    check_channel(channel)
    messages = HISTORY.get(channel, [])
    starts = {"": 0} | {cursor_at(n): n for n in range(PAGE_SIZE, len(messages), PAGE_SIZE)}
    if cursor not in starts:
        fail("invalid_cursor")
    end = starts[cursor] + PAGE_SIZE
    has_more = end < len(messages)
    return {
        "ok": True,
        "messages": [shown(message) for message in messages[starts[cursor] : end]],
        "has_more": has_more,
        "response_metadata": {"next_cursor": cursor_at(end) if has_more else ""},
    }


def conversations_replies(channel: str, ts: str) -> object:
    thread = [find_message(channel, ts), *REPLIES.get(ts, [])]
    return {"ok": True, "messages": [shown(message) for message in thread]}


def conversations_create(name: str) -> object:
    if not re.fullmatch(r"[a-z0-9_-]{1,80}", name):
        fail("invalid_name", "Names may only contain lowercase letters, numbers, - and _.")
    if any(channel.name == name for channel in CHANNELS.values()):
        fail("name_taken")
    return {"ok": True, "channel": {"id": NEW_CHANNEL, "name": name, "num_members": 1}}


def conversations_invite(channel: str, user: str) -> object:
    check_channel(channel)
    find_user(user)
    return {"ok": True, "channel": channel, "invited": user}


def conversations_archive(channel: str) -> object:
    check_channel(channel)
    if channel == "C01GN4A":
        fail("cant_archive_general")
    return {"ok": True, "channel": channel, "is_archived": True}


def chat_post_message(channel: str, text: str, thread_ts: str = "") -> object:
    check_channel(channel)
    if not text.strip():
        fail("no_text")
    thread = {"thread_ts": find_message(channel, thread_ts).ts} if thread_ts else {}
    return {"ok": True, "channel": channel, **thread, "text": text, "ts": "1938110000.000100"}


def reactions_add(channel: str, timestamp: str, name: str) -> object:
    find_message(channel, timestamp)
    return {"ok": True, "channel": channel, "ts": timestamp, "reaction": name.strip(":")}


def users_search(query: str) -> object:
    members = [
        {"id": key, "name": user.name, "real_name": user.real_name}
        for key, user in USERS.items()
        if matching(query, [user.real_name]) or query.lower().lstrip("@") in user.real_name.lower()
    ]
    return {"ok": True, "members": members}


def users_info(user: str) -> object:
    return {"ok": True, "user": {"id": user, **find_user(user)._asdict()}}


if __name__ == "__main__":
    serve(
        conversations_list,
        conversations_history,
        conversations_replies,
        conversations_create,
        conversations_invite,
        conversations_archive,
        chat_post_message,
        reactions_add,
        users_search,
        users_info,
    )
