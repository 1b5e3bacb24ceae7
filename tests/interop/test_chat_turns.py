"""Typing in `yoke chat`: at the prompt, and while a turn runs."""

import os
import signal

import pytest
from puppet import puppet
from scripted import eventually
from terminal import terminal


@pytest.fixture
def model():
    with puppet() as model:
        yield model


@pytest.fixture
def chat(yoke, model):
    prices = 'prices."openai/m" = { input = 10, output = 50 }'
    settings = f'device = "openai/m"\nbase_url = "{model.url}"\n{prices}'
    yoke.env["YOKE_CONFIG"] = str(yoke.file("settings.toml", settings))
    yoke.env["YOKE_WINDOW"] = "50000"
    with terminal(yoke) as chat:
        chat.send("yoke")
        yield chat


def said(messages):
    return [message["content"] for message in messages if message["role"] == "user"]


def answer(chat, model, words="Fine."):
    """Ends the next turn, and gives what the user had said by then."""
    messages = model.asked()
    with chat.until_prompt():
        model.finish(words)
    return said(messages)


def begin(chat, model):
    chat.enter("Start.")
    model.asked()
    chat.wait("Ctrl-C stops")


def test_a_reply_shows_as_it_streams_and_the_status_line_counts_it(chat, model):
    begin(chat, model)
    model.say("Half a **sen")
    chat.wait("Half a **sen")
    with chat.until_prompt():
        model.finish("tence**.")
    chat.assert_screen("streamed")


def test_a_line_typed_during_a_turn_steers_the_next_step(chat, model):
    begin(chat, model)
    chat.enter("Use tabs.")
    chat.enter("/autonomy alone")
    chat.type("And then")
    chat.wait_for_end("> And then")
    assert "queued: Use tabs.\nqueued: /autonomy alone" in chat.text()
    model.call("bash", command="echo hi")
    assert [message["content"] for message in model.asked()[-2:]] == ["hi\n", "Use tabs."]
    model.finish("Tabs it is.")
    chat.wait_for_end("alone · openai/m\n> And then")
    chat.assert_screen("steered")


def test_a_line_that_comes_too_late_to_steer_is_the_next_message(chat, model):
    begin(chat, model)
    chat.enter("One more thing.")
    chat.wait("queued")
    model.finish("Done.")
    assert answer(chat, model) == ["Start.", "One more thing."]


@pytest.mark.parametrize("key", ["C-c", "Escape"])
def test_a_key_stops_the_reply_and_keeps_the_conversation(chat, model, key):
    begin(chat, model)
    chat.enter("Not that.")
    chat.wait("queued")
    chat.press(key)
    chat.wait_for_end("openai/m\n> Not that.")
    chat.press("Enter")
    assert "\n\n".join(answer(chat, model)) == "Start.\n\nNot that."


def test_ctrl_c_stops_a_command_and_the_model_is_told(yoke, chat, model):
    begin(chat, model)
    model.call("bash", command="touch begun; sleep 90")
    eventually((yoke.work / "begun").exists)
    with chat.until_prompt():
        chat.press("C-c")
    chat.enter("/continue")
    assert "interrupted by the user" in model.asked()[-1]["content"]


def test_what_was_typed_ahead_does_not_answer_a_question(yoke, chat, model):
    chat.send("/autonomy approve")
    begin(chat, model)
    chat.enter("y")
    chat.wait("queued: y")
    model.call("write", path="a", content="x")
    chat.wait_for_end("[w] wait >")
    chat.enter("n")
    assert said(model.asked())[-1] == "y"
    assert not (yoke.work / "a").exists()


def test_a_question_can_be_put_off_and_asked_again(yoke, chat, model):
    chat.send("/autonomy approve")
    begin(chat, model)
    model.call("write", path="a", content="x")
    chat.wait_for_end("[w] wait >")
    chat.send("w")
    chat.enter("/continue")
    chat.wait("needs your approval", 2)
    chat.enter("y")
    answer(chat, model)
    assert (yoke.work / "a").read_text() == "x"


def type_five_lines(chat):
    chat.type("one\\\r")
    chat.type("two slip")
    chat.press("C-w", "BSpace", "M-Enter")
    chat.paste("thrée\n/quit\nfive")
    chat.wait_for_end("five")
    chat.press("Enter")
    return "one\ntwo\nthrée\n/quit\nfive"


def test_several_lines_are_one_message_at_the_prompt(chat, model):
    text = type_five_lines(chat)
    assert answer(chat, model) == [text]


def test_several_lines_are_one_message_during_a_turn(chat, model):
    begin(chat, model)
    text = type_five_lines(chat)
    chat.wait("queued")
    model.finish("Done.")
    assert answer(chat, model) == ["Start.", text]


def test_a_long_paste_is_sent_whole_and_leaves_the_screen_alone(chat, model):
    log = "".join(f"line {number} \\\n" for number in range(100))
    chat.type("Explain: ")
    chat.paste(log + "end")
    chat.wait_for_end("characters]")
    chat.press("Enter")
    assert answer(chat, model) == [f"Explain: {log}end"]
    assert chat.text().startswith("$ yoke\n")


@pytest.mark.parametrize("pasted", ["!!! note\ntouch ran", "/quit", "saw @.env in the log"])
@pytest.mark.parametrize("is_during_turn", [False, True])
def test_a_paste_is_only_text(yoke, chat, model, pasted, is_during_turn):
    (yoke.work / ".env").write_text("KEY=sesame\n")
    if is_during_turn:
        begin(chat, model)
    chat.paste(pasted)
    chat.wait_for_end("characters]")
    chat.press("Enter")
    if is_during_turn:
        chat.wait("queued")
        model.finish("Done.")
    assert answer(chat, model) == ["Start."] * is_during_turn + [pasted]
    assert not (yoke.work / "ran").exists()


def test_history_lasts_from_chat_to_chat(chat, model):
    chat.enter("Remember me.")
    answer(chat, model)
    chat.leave()
    chat.send("yoke")
    chat.press("Up")
    chat.wait_for_end("> Remember me.")
    with chat.until_prompt():
        chat.press("C-c")


def test_tab_completes_commands_and_files(yoke, chat):
    (yoke.work / "notes.txt").touch()
    chat.type("/auto\t")
    chat.wait_for_end("> /autonomy")
    chat.press("C-u")
    chat.type("Read @no\t")
    chat.wait_for_end("> Read @notes.txt")


@pytest.mark.parametrize("is_busy", [False, True])
def test_the_terminal_is_left_as_it_was_when_yoke_is_told_to_end(yoke, chat, model, is_busy):
    chat.send("!echo $PPID > pid")
    if is_busy:
        begin(chat, model)
    os.kill(int((yoke.work / "pid").read_text()), signal.SIGTERM)
    chat.wait_for_end("$")
    chat.enter("stty -a")
    chat.wait(" icanon")
