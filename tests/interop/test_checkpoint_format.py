"""A checkpoint of format 1, as releases have stored it, can be restored."""

from hashlib import sha256

from harness import jsonl, message, text

CONTENT = "01d09d19c2139a46aebfb577780d123d7396e97201bc7ead210a2ebff8239dee"
TARGET = "ede96b8ff03bd98466b605a56d6322712471b5a4a79531cd49dfb926214a79e6"
NONE = "0" * 64
MANIFEST = (
    "yoke-checkpoint 1\n"
    f"s 0 5f3a9c01 {NONE} build\0"
    f"d 755 0 {NONE} d\0"
    f"f 750 9e3779b97f4a7c15 {CONTENT} d/run me\0"
    f"l 777 0 {TARGET} link\0"
)


def test_undo_restores_a_checkpoint_of_format_1(yoke):
    store = yoke.folder / "state/yoke/checkpoints" / sha256(bytes(yoke.work)).hexdigest()[:16]
    for content in ("old\n", "d/run me", MANIFEST):
        name = sha256(content.encode()).hexdigest()
        (store / name[:2]).mkdir(parents=True, exist_ok=True)
        (store / name[:2] / name[2:]).write_text(content)
    checkpoint = {"event": "checkpoint", "id": name, "step": 1, "kind": "turn"}
    records = [message("user", text("Go.")), checkpoint, message("assistant", text("Done."))]
    for file in ("build", "new"):
        (yoke.work / file).write_text("new\n")
    yoke("undo", "--transcript", yoke.file("t.jsonl", jsonl(records)))
    assert sorted(path.name for path in yoke.work.iterdir()) == ["build", "d", "link"]
    assert (yoke.work / "link").read_text() == "old\n"
    assert (yoke.work / "d/run me").stat().st_mode & 0o777 == 0o750
