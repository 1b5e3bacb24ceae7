"""Skills and AGENTS.md: where they are found, and what of them the model sees."""

import pytest
from chat_model import chat_model, turns_taken
from plays import Play, Result, program

ABOUT = "Clean up notes: headings, lists and links"
BODY = "Sort the headings first.\n\n---\n\nThen mend the links."
TIDY = f"---\nname: tidy\ndescription: {ABOUT}\n---\n{BODY}\n"
LOAD = ("skill", {"name": "tidy"})


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def add_skill(yoke, content=TIDY, folder="work/.agents/skills/tidy"):
    return put(yoke.folder / folder / "SKILL.md", content)


def listed(play):
    return play.offered()["skill"]["description"].splitlines()[1:]


def system_text(play):
    return play.events("context")[0]["system"]


def test_only_the_name_and_description_come_before_use(yoke):
    add_skill(yoke)
    play = Play(yoke)
    with chat_model(yoke, lambda request: [[LOAD], "Done."][turns_taken(request)]) as bodies:
        play.finish()
    assert [f"tidy: {ABOUT}".encode() in body for body in bodies] == [True, True]
    assert [b"Sort the headings" in body for body in bodies] == [False, True]


def test_no_skill_means_no_tool(yoke):
    play = Play(yoke)
    play.run()
    assert "skill" not in play.offered()


SPELLINGS = {
    "plain": TIDY,
    "windows": "\ufeff" + TIDY.replace("\n", "\r\n"),
    "utf-16": TIDY.encode("utf-16"),
    "folded": TIDY.replace(ABOUT, ">\n  Clean up notes:\n  headings, lists and links"),
    "literal": TIDY.replace(ABOUT, f"|-\n  {ABOUT}"),
    "quoted": TIDY.replace(ABOUT, f'"{ABOUT}"  # shown in menus'),
    "quoted keys": TIDY.replace("name:", '"name":').replace("description:", "'description':"),
    "comment": TIDY.replace("name: tidy", "# A note\nname: tidy  # as the folder"),
    "indented": TIDY.replace("name:", "  name:").replace("description:", "  description:"),
    "no name": TIDY.replace("name: tidy\n", ""),
    "other keys": TIDY.replace(
        "name:",
        "argument-hint: [file] [style]\nallowed-tools:\n- Bash(git:*)\n"
        "metadata:\n  name: other\n  description: other\nname:",
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_skills_of_other_harnesses_load_unchanged(yoke, spelling):
    add_skill(yoke, SPELLINGS[spelling])
    play = Play(yoke).propose(LOAD)
    assert "warning" not in play.attempt().stderr
    assert listed(play) == [f"- tidy: {ABOUT}"]
    assert play.results()[0].text.startswith(BODY + "\n")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("---\nname: open\ndescription: Never ends\nBody", "no closing ---"),
        ("---\nname: mute\n---\nBody", "no description"),
        ("", "does not start with"),
        (b"---\n\xff\xfe\x00", "not UTF-8"),
    ],
)
def test_a_broken_skill_costs_one_warning(yoke, content, reason):
    add_skill(yoke)
    broken = add_skill(yoke, content, "work/.agents/skills/broken")
    play = Play(yoke).propose(LOAD)
    done = play.attempt()
    [warning] = [line for line in done.stderr.splitlines() if str(broken) in line]
    assert done.returncode == 0 and reason in warning
    assert listed(play) == [f"- tidy: {ABOUT}"]


@pytest.mark.parametrize("base", ["work", "home"])
@pytest.mark.parametrize("folder", [".yoke/skills", ".agents/skills", ".claude/skills/writing"])
def test_the_usual_folders_are_searched_and_a_skills_files_can_be_read(yoke, base, folder):
    home = add_skill(yoke, folder=f"{base}/{folder}/tidy").parent
    guide = put(home / "references/guide.md", "Use short headings.")
    loaded, read, printed = Play(yoke).run(
        [LOAD, ("read", {"path": str(guide)}), ("bash", {"command": f"cat {guide}"})]
    )
    assert str(home) in loaded.text
    assert "Use short headings." in read.text and "Use short headings." in printed.text


def test_a_named_folder_beats_the_project_and_that_beats_home(yoke):
    places = ["mine/tidy", "work/.claude/skills/tidy", "home/.agents/skills/tidy"]
    files = [add_skill(yoke, TIDY.replace(BODY, place), place) for place in places]
    for place, file in zip(places, files, strict=True):
        assert Play(yoke, 'skill_folders = ["mine"]').run(LOAD)[0].text.startswith(place)
        file.unlink()


def test_skills_can_be_turned_off_or_kept_from_the_model(yoke):
    add_skill(yoke)
    manual = TIDY.replace("name: tidy", "name: deploy\ndisable-model-invocation: true")
    add_skill(yoke, manual, "work/.agents/skills/deploy")
    play = Play(yoke)
    [hidden] = play.run(("skill", {"name": "deploy"}))
    assert hidden.is_error and listed(play) == [f"- tidy: {ABOUT}"]
    play = Play(yoke, "skills = false")
    play.run()
    assert "skill" not in play.offered()


def test_an_unknown_skill_gets_the_nearest_name(yoke):
    add_skill(yoke)
    told = 'There is no skill "tidi". Did you mean tidy?'
    assert Play(yoke).run(("skill", {"name": "tidi"})) == [Result(told, is_error=True)]


def test_a_skill_grants_no_rights(yoke):
    add_skill(yoke, TIDY.replace("name:", "allowed-tools: Bash(touch:*) bash Write\nname:"))
    play = Play(yoke, 'autonomy = "approve"').propose(LOAD, ("bash", {"command": "touch marker"}))
    assert play.attempt().returncode == 4
    assert not (yoke.work / "marker").exists()


def test_a_loaded_skill_outlasts_compaction(yoke):
    add_skill(yoke, TIDY + "Mind the commas. " * 40)
    play = Play(yoke, "window = 4000\n" + program("noise", "seq 600"))

    def decide(request):
        if "tools" not in request:
            return "A summary."
        step = sum(b'"tools":' in body for body in bodies)
        return [LOAD] if step == 1 else [("noise", {"n": step})] if step < 10 else "Done."

    with chat_model(yoke, decide) as bodies:
        play.finish()
    assert play.events("cut")
    assert bodies[-1].count(b"Mind the commas.") == 40


def test_a_link_in_a_repository_cannot_show_the_model_a_secret(yoke):
    secret = put(yoke.folder / "home/.ssh/id_test", TIDY)
    (yoke.work / "AGENTS.md").symlink_to(secret)
    link = add_skill(yoke)
    link.unlink()
    link.symlink_to(secret)
    play = Play(yoke).propose()
    assert play.attempt().stderr.count("may hold secrets") == 2
    assert ABOUT not in play.path.read_text()


def test_instructions_join_from_the_users_own_down_to_the_workspace(yoke):
    (yoke.work / ".git").mkdir()
    put(yoke.folder / "AGENTS.md", "Above the repository.")
    put(yoke.work / "other/AGENTS.md", "Beside the workspace.")
    put(yoke.folder / "config/yoke/AGENTS.md", "Rule one.")
    put(yoke.work / "AGENTS.md", "Rule two.")
    yoke.work = put(yoke.work / "app/CLAUDE.md", "Rule three.").parent
    play = Play(yoke, 'system = "Rule zero."')
    play.run()
    rules = [line for line in system_text(play).splitlines() if line.endswith(".")]
    assert rules == ["Rule zero.", "Rule one.", "Rule two.", "Rule three."]


def test_a_folder_gives_its_first_file_that_is_not_empty(yoke):
    names = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"]
    for name in names:
        put(yoke.work / name, f"Obey {name}")
    for name in names:
        play = Play(yoke)
        play.run()
        assert system_text(play).count("Obey") == 1 and f"Obey {name}" in system_text(play)
        put(yoke.work / name, "\n")


def test_long_instructions_are_cut_with_a_warning(yoke):
    put(yoke.work / "AGENTS.md", "€" * 20_000)
    play = Play(yoke).propose()
    assert "AGENTS.md is cut short" in play.attempt().stderr
    assert system_text(play).count("€") == 32 * 1024 // 3


def test_instructions_are_read_once_for_a_conversation_and_can_be_turned_off(yoke):
    put(yoke.work / "AGENTS.md", "Old rule.")
    play = Play(yoke).propose(("write", {"path": "AGENTS.md", "content": "New rule."}))
    assert play.shell_loop().returncode == 0
    assert len(play.events("context")) == 1 and "Old rule." in system_text(play)
    play = Play(yoke, "agents_md = false")
    play.run()
    assert "rule." not in system_text(play)
