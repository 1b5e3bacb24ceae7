"""A podcast host. Names start with `pod_`, and results are XML elements."""

import sys
from html import escape

from toolkit import by_id, serve

EPISODES = {
    "e11": ("published", "2033-01-10", "Night Shift: Owls", 35, "Mara", "Barn owl calls."),
    "e12": ("published", "2033-02-07", "Rock Pools", 25, "", "Crabs at low tide."),
    "e13": ("published", "2033-03-07", "Night Shift: Bats", 40, "Idris", "A roost count."),
    "e14": ("published", "2033-04-04", "Hedgerows", 30, "", "Laying a hedge."),
    "d47": ("draft", "2033-05-16", "Beavers", 28, "Mara", "Visit to the dam."),
    "d23": ("draft", "2033-04-12", "Moss", 22, "Idris", "Sphagnum under the lens."),
    "d65": ("draft", "2033-05-03", "Lichen", 18, "Mara", "Churchyard survey."),
    "d81": ("draft", "2033-04-25", "Swifts", 33, "Idris", "Nest boxes in town."),
}
TAGS = ["nature", "science", "comedy"]
DOWNLOADS = {"2033-01": 820, "2033-02": 960, "2033-03": 1140, "2033-04": 1010, "2033-05": 1290}
INBOX = [
    ("Ana", "Could you do an episode on foxes?"),
    ("Ben", "I would love to hear about otters."),
    ("Cleo", "Bees next, please!"),
    ("Dev", "Otters, if you are taking requests."),
    ("Elin", "My vote goes to bees."),
    ("Finn", "We saw an otter last week. Please cover them!"),
]


def element(tag: str, **fields: object) -> str:
    pairs = " ".join(f'{key}="{escape(str(value))}"' for key, value in fields.items())
    return f"<{tag} {pairs}/>"


def show() -> str:
    return element(
        "show",
        name="Field Notes",
        tagline="Stories about animals and the forest, every month.",
        tags=",".join(TAGS),
        storage_used_mb=1400,
        storage_limit_mb=2000,
    )


def episodes() -> str:
    keys = ("id", "status", "created", "title", "minutes", "host", "notes")
    rows = (dict(zip(keys, (k, *v), strict=True)) for k, v in EPISODES.items())
    return "\n".join(element("episode", **row) for row in rows)


def downloads() -> str:
    return "\n".join(element("month", period=k, downloads=v) for k, v in DOWNLOADS.items())


def inbox() -> str:
    return "\n".join(element("message", listener=name, text=text) for name, text in INBOX)


def episode_set(episode: str, field: str, value: str) -> str:
    by_id(episode, EPISODES, "episode")
    if field not in ("title", "host", "notes", "release_date"):
        sys.exit("The field must be title, host, notes or release_date.")
    return element("updated", id=episode, **{field: " ".join(value.split())})


def episode_delete(episode: str) -> str:
    by_id(episode, EPISODES, "episode")
    return element("deleted", id=episode)


def transcribe(episode: str) -> str:
    return element("ordered", id=episode, minutes=by_id(episode, EPISODES, "episode")[3])


def tag(action: str, name: str) -> str:
    name = name.lower()
    if action not in ("add", "remove"):
        sys.exit("The action must be add or remove.")
    if (name in TAGS) == (action == "add"):
        sys.exit(f"The show {'already has' if action == 'add' else 'lacks'} the tag {name}.")
    return element("tagged" if action == "add" else "untagged", name=name)


if __name__ == "__main__":
    serve(show, episodes, downloads, inbox, episode_set, episode_delete, transcribe, tag)
