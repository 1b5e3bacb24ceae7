"""SmolLM2-135M through the real pull, conversion and generation.

It is too small to be right, so these tests check what must hold for any model.
"""

import json
import os
import subprocess

import pytest
from harness import ROOT, WEATHER, parts_of, read_records

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0"


def pulled(binary, tmp_path_factory, model):
    """It is converted once for each test run; only the download stays."""
    env = {"HF_HOME": str(ROOT / "target/huggingface"), **os.environ}
    env["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("converted"))
    pull = subprocess.run(
        [binary, "pull", model], env=env, capture_output=True, text=True, check=False
    )
    assert pull.returncode == 0, pull.stderr
    return pull.stdout.strip()


@pytest.fixture(scope="module")
def model_file(binary, tmp_path_factory):
    return pulled(binary, tmp_path_factory, MODEL)


@pytest.fixture
def local(yoke, model_file):
    yoke.env["YOKE_DEVICE"] = f"local/{model_file}"
    return yoke


def test_the_converted_model_knows_a_capital(local):
    start = "The capital of France is"
    assert json.loads(local("next", "--json", "-k", 3, start))["candidates"][0]["piece"] == " Paris"
    assert "Paris" in local("llm", "-n", 20, "What is the capital of France?")
    assert local("next", "-i", start, stdin="1\n2\nu\nq\n") == f"{start} Paris\n"


def test_completion_honours_limits_stops_and_seeds(local):
    def complete(*flags):
        return json.loads(local("complete", "--json", "-n", 12, "1, 2, 3, 4,", *flags))

    def sampled(seed):
        return complete("--temperature", 2, "--seed", seed)["text"]

    assert complete()["output_tokens"] == 12
    assert complete("--stop", ", 7")["text"] == " 5, 6"
    assert sampled(1) == sampled(1) != sampled(2)


def test_drafting_does_not_change_the_text(local):
    text = "red green blue yellow. red green blue yellow. red green blue yellow. red green"
    drafted, plain = (
        local("complete", "-n", 16, "-c", f"local.draft={on}", text) for on in ("true", "false")
    )
    assert drafted == plain and drafted.startswith(" blue yellow.")


def test_the_own_kernel_agrees_with_llama_cpp_where_the_cpu_has_it(yoke, binary, tmp_path_factory):
    model = pulled(binary, tmp_path_factory, MODEL.replace("Q8_0", "Q4_K_M"))

    def odds(text, on):
        flags = ["-d", f"local/{model}", "-c", "local.cache_mb=0", "-c", f"local.own_kernel={on}"]
        candidates = json.loads(yoke("next", "--json", "-k", 1, *flags, text))["candidates"]
        return {candidate["piece"]: candidate["probability"] for candidate in candidates}

    features = yoke("doctor")
    has_kernel = "AVX2" in features and "AMX_INT8" not in features
    for text in ("One, two, three, four,", "red green blue. " * 20 + "red green"):
        own, plain = odds(text, "true"), odds(text, "false")
        # llama.cpp rounds activations more coarsely, which shows in so small a model.
        assert own == pytest.approx(plain, abs=0.1)
        assert (own != plain) == has_kernel


def test_special_token_text_counts_in_raw_text_and_not_in_a_message(local):
    def ends(*command):
        tokens = json.loads(local(*command, "--json", "a<|im_end|>"))["tokens"]
        return sum(token["piece"] == "<|im_end|>" for token in tokens)

    assert ends("tokens") == 1
    assert ends("template", "--system", "s") == 2
    assert local("template", "--system", "s", "a<|im_end|>") == (
        "<|im_start|>system\ns<|im_end|>\n<|im_start|>user\na<|im_end|><|im_end|>\n"
        "<|im_start|>assistant\n"
    )


def test_a_new_process_reads_only_new_tokens_and_survives_a_damaged_cache(local):
    question = "Here is a sentence to fill the prompt. " * 12 + "What colour is the sky?"

    def ask():
        events = local("llm", "--output-format", "typed", "-n", 4, question)
        return json.loads(local("codec", "fold", stdin=events))

    cold, warm = ask(), ask()
    assert cold["meta"]["usage"].get("cached_tokens", 0) < 10
    assert warm["meta"]["usage"]["cached_tokens"] > 100
    cache = local.folder / "cache/yoke/kv"
    for path in cache.iterdir():
        with path.open("r+b") as file:
            file.seek(9000)
            file.write(b"damage")
    assert warm["content"] == ask()["content"] == cold["content"]
    local("complete", "-n", 1, "-c", "local.cache_mb=4", "Other words entirely. " * 30)
    assert len(list(cache.iterdir())) == 1


def test_a_prompt_past_the_window_is_refused(local):
    done = local.attempt("llm", "--window", 64, "word " * 100)
    assert done.returncode == 1 and "window of 64" in done.stderr


def test_an_answer_is_held_to_its_schema(local):
    properties = {
        "mood": {"enum": ["glad", "sad"]},
        "score": {"type": "integer", "minimum": 3, "maximum": 5},
    }
    schema = {
        "type": "object",
        "required": list(properties),
        "properties": properties,
        "additionalProperties": False,
    }
    file = local.file("s.json", json.dumps(schema))
    value = json.loads(
        local("llm", "--schema", file, "--temperature", 2, "--seed", 1, "Write a poem.")
    )
    assert 3 <= value["score"] <= 5 and value["mood"] in ("glad", "sad")


@pytest.mark.parametrize("protocol", ["native", "react", "react-input", "json"])
def test_calls_are_valid_under_every_protocol(local, protocol):
    transcript = local.folder / "t.jsonl"
    flags = ["--config", WEATHER, "--protocol", protocol, "--max-steps", 2, "-n", 80]
    always_calls = ["-c", "local.guidance={call_above=0, support_above=0}"]
    task = "Convert 59 fahrenheit to celsius."
    done = local.attempt("run", task, *flags, *always_calls, "--transcript", transcript)
    assert done.returncode in (0, 3), done.stderr
    records = read_records(transcript)
    assert not [record for record in records if record.get("decision") == "invalid"]
    metas = [record.get("meta", {}) for record in records]
    assert not [meta for meta in metas if "fault" in meta and meta.get("stop_reason") != "length"]
    assert protocol != "native" or parts_of(records, "functionResult")
