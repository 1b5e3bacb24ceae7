"""The differences between two requests, less those that are only two spellings of one thing."""

import json
import re

from services import objects_in

# A field with this value means what its absence does, by the types of the providers' SDKs.
DEFAULTS = {
    "annotations": [],
    "index": 0,
    "inferenceConfig": {},
    "is_error": False,
    "n": 1,
    "prefix": False,
    "reasoning": "",
    "responseModalities": ["TEXT"],
    "strict": False,
    "tool_calls": [],
    "top_p": 1.0,
}
AUTOMATIC_CHOICE = ("auto", {"type": "auto"}, {"auto": {}})
# Google's API takes each field in both cases.
SNAKE_CASE = {
    "include_thoughts",
    "mime_type",
    "parameters_json_schema",
    "thinking_budget",
    "thinking_level",
}
TEXT_TYPES = ("text", "input_text", "output_text")
HEADERS = ("anthropic-version", "anthropic-beta")


def plain(value, key=""):
    if isinstance(value, list):
        items = [plain(item) for item in value]
        is_one_text = len(items) == 1 and key == "content" and items[0].keys() == {"type", "text"}
        return items[0]["text"] if is_one_text and items[0]["type"] in TEXT_TYPES else items
    if isinstance(value, dict):
        return plain_fields(value)
    if key in ("arguments", "schema") and isinstance(value, str):
        return json.loads(value)
    if key in ("data", "thoughtSignature"):
        # Google's API takes both alphabets of base64.
        return value.replace("-", "+").replace("_", "/")
    return value


def plain_fields(fields):
    kept = {}
    for key, value in fields.items():
        is_automatic = key in ("tool_choice", "toolChoice") and value in AUTOMATIC_CHOICE
        is_default = key in DEFAULTS and value == DEFAULTS[key]
        if value is None or is_automatic or is_default or (key, value) == ("type", "message"):
            continue
        if key in SNAKE_CASE:
            key = re.sub(r"_(.)", lambda letter: letter[1].upper(), key)
        kept[key] = plain(value, key)
    return kept


def kind_of(item):
    """Names a list's item by what it is, so that one more item does not shift all the others."""
    if not isinstance(item, dict):
        return "item"
    return item.get("type") or item.get("role") or min(item, default="item")


def named(items):
    counts, by_name = {}, {}
    for item in items:
        kind = kind_of(item)
        counts[kind] = counts.get(kind, 0) + 1
        by_name[f"{kind}#{counts[kind]}"] = item
    return by_name


def compare(ours, theirs, path):
    if isinstance(ours, list) and isinstance(theirs, list):
        ours, theirs = named(ours), named(theirs)
        if [name for name in ours if name in theirs] != [name for name in theirs if name in ours]:
            yield f"{path[1:]}: the order differs"
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in ours | theirs:
            yield from compare(ours.get(key), theirs.get(key), f"{path}.{key}")
    elif ours != theirs:
        yield f"{path[1:]}: {shown(ours)} -> {shown(theirs)}"


def shown(value):
    return "absent" if value is None else json.dumps(value, sort_keys=True).replace('"', "")


def take_cache_markers(body):
    """Removes the markers, and yields the field that each was in."""
    for field in ("tools", "system", "messages"):
        for node in list(objects_in(body.get(field))):
            if node.pop("cache_control", None):
                yield field
    if body.pop("cache_control", None):
        yield "request"


def differences(ours, theirs):
    def fields(request):
        headers = {name: request.headers[name] for name in HEADERS}
        # Groq's SDK adds the part of the URL that yoke's preset has.
        path = request.path.removeprefix("/openai")
        body = json.loads(request.body)
        markers = ", ".join(take_cache_markers(body)) or None
        return plain({"path": path, "cache markers": markers, **headers, **body})

    return list(compare(fields(ours), fields(theirs), ""))
