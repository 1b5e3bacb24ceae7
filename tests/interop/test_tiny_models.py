"""Caches, split files and crashes, on tiny networks with random weights."""

import json
import signal
import subprocess

import gguf
import numpy
import pytest

WIDTH, HEADS, HIDDEN, LAYERS = 64, 2, 96, 2
# One token for each byte, after the three that mark an unknown token, the start and the end.
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
TEXT = "".join(f"line{number}:{number * 7919 % 1000};" for number in range(40))

ATTENTION = {f"attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")}
HEAD_NORMS = {"attn_q_norm": (WIDTH // HEADS,), "attn_k_norm": (WIDTH // HEADS,)}
CONVOLUTION = {
    "shortconv.conv": (WIDTH, 3),
    "shortconv.in_proj": (3 * WIDTH, WIDTH),
    "shortconv.out_proj": (WIDTH, WIDTH),
}
EVERY_LAYER = {
    "attn_norm": (WIDTH,),
    "ffn_norm": (WIDTH,),
    "ffn_gate": (HIDDEN, WIDTH),
    "ffn_up": (HIDDEN, WIDTH),
    "ffn_down": (WIDTH, HIDDEN),
}
GEMMA = ATTENTION | HEAD_NORMS | {"post_attention_norm": (WIDTH,), "post_ffw_norm": (WIDTH,)}
# Plain attention, a sliding window, and a recurrent layer beside attention.
NETWORKS = {
    "llama": [ATTENTION, ATTENTION],
    "gemma3": [GEMMA, GEMMA],
    "lfm2": [CONVOLUTION, ATTENTION | HEAD_NORMS],
}


def write_model(folder, architecture, **options):
    writer = gguf.GGUFWriter(folder / "tiny.gguf", architecture, **options)
    writer.add_context_length(2048)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_block_count(LAYERS)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv([0, HEADS] if architecture == "lfm2" else HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    if architecture == "gemma3":
        writer.add_sliding_window(32)
    if architecture == "lfm2":
        writer.add_shortconv_l_cache(3)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(TOKENS)
    writer.add_token_scores([0.0] * len(TOKENS))
    kinds = gguf.TokenType
    writer.add_token_types([kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL, *[kinds.BYTE] * 256])

    last_norm = "token_embd_norm" if architecture == "lfm2" else "output_norm"
    shapes = {"token_embd": (len(TOKENS), WIDTH), last_norm: (WIDTH,)}
    for number, layer in enumerate(NETWORKS[architecture]):
        shapes |= {f"blk.{number}.{name}": shape for name, shape in (layer | EVERY_LAYER).items()}
    random = numpy.random.default_rng(7)
    for name, shape in shapes.items():
        noise = random.standard_normal(shape)
        values = 1 + 0.3 * noise if len(shape) == 1 else 2 * noise / shape[1] ** 0.5
        writer.add_tensor(f"{name}.weight", values.astype(numpy.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return min(folder.glob("tiny*.gguf"))


def likeliest(yoke, model, text, *flags):
    printed = yoke("next", "-d", f"local/{model}", "-k", "3", "--json", *flags, stdin=text)
    return {token["id"]: token["probability"] for token in json.loads(printed)["candidates"]}


@pytest.mark.parametrize("architecture", NETWORKS)
def test_a_cache_changes_nothing_wherever_the_next_prompt_parts_from_it(yoke, architecture):
    model = write_model(yoke.folder, architecture)
    likeliest(yoke, model, TEXT)
    assert list(yoke.folder.glob("cache/yoke/kv/**/*")), "the first prompt must have been kept"
    for text in (TEXT, TEXT + "and on", TEXT[:-5] + "?", TEXT[:200] + "?", TEXT[:100]):
        afresh = likeliest(yoke, model, text, "-c", "local.cache_mb=0")
        assert likeliest(yoke, model, text) == pytest.approx(afresh, rel=0.03), len(text)


def test_a_split_file_is_the_same_model(yoke):
    (yoke.folder / "split").mkdir()
    first = write_model(yoke.folder / "split", "llama", split_max_tensors=8)
    assert first.name == "tiny-00001-of-00003.gguf"
    whole = write_model(yoke.folder, "llama")
    assert likeliest(yoke, first, "Hello") == likeliest(yoke, whole, "Hello")


def test_a_file_that_was_cut_off_is_named(yoke):
    model = write_model(yoke.folder, "llama")
    model.write_bytes(model.read_bytes()[:-1000])
    done = yoke.attempt("next", "-d", f"local/{model}", "Hello")
    assert done.returncode == 2 and "it is damaged" in done.stderr, done.stderr


@pytest.mark.parametrize(
    ("number", "words"),
    [
        (signal.SIGILL, "this CPU lacks"),
        (signal.SIGBUS, "cut short"),
        (signal.SIGSEGV, "memory fault"),
        (signal.SIGABRT, "failed check"),
    ],
)
def test_a_crash_is_never_silent(yoke, binary, number, words):
    model = write_model(yoke.folder, "llama")
    command = [binary, "complete", "-d", f"local/{model}"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=yoke.work, env=yoke.env, **pipes) as process:
        # More than a pipe holds, so the write returns only once yoke is reading.
        process.stdin.write(b" " * (1 << 20))
        process.stdin.flush()
        process.send_signal(number)
        assert process.wait(timeout=30) == -number
        assert words in process.stderr.read().decode()
