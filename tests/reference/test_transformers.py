"""Compares yoke's tokens, prompts and next-token probabilities with those of transformers.

pip install -r tests/reference/requirements.txt
YOKE_BIN=target/release/yoke pytest -s tests/reference
"""

import json
import os
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest
import torch
from tokenizers import (
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Too large to run here in full precision, so only their tokens and prompts are compared.
LARGE = ["HuggingFaceTB/SmolLM3-3B", "ibm-granite/granite-3.3-2b-instruct"]
TOLERANCE = 0.01
# Candidates this close may swap places through rounding alone.
TIE = 0.001

TEXTS = {
    "latin": "The café's crème brûlée isn't naïve; WE'LL order Smørrebrød, they've said.",
    "cyrillic": "Вечером поезд уходит из Твери. Ґанок і їжак.",
    "cjk": "今天的火车晚点了。駅でお茶を飲みます。내일 다시 만나요.",
    "arabic": "وصل القطار إلى المحطة في الساعة ٣:٤٥، مَرْحَبًا!",
    "devanagari": "रेलगाड़ी सुबह ९ बजे स्टेशन पहुँची।",
    "emoji": "Go 🚂🚂 now 👩🏽‍🔬, 🇳🇴 ❤️!",
    "digits": "1234567890 + 3.14159 = x2025y, 1,000,000 or 007",
    "whitespace": "  two   three\n\n\nfour \t five\r\n    six  \n ",
    "code": 'fn main() {\n    let xs = vec![1, 22, 333];\n    println!("{xs:?}\\n"); // ok\n}\n',
}

PROMPTS = [
    "The capital of France is",
    "def add(a, b):\n    return",
    "Поезд 42 уходит, 火车 🚂 and then",
    # Rotary mistakes show mostly at a distance.
    "The night train left the coast, crossed two rivers and climbed into the hills. " * 4 + "It",
]

CONVERSATIONS = {
    "user": [("user", "How warm is Oslo?")],
    "system": [("system", "Answer in one word."), ("user", "How warm is Oslo?")],
    "turns": [("user", "Привет!"), ("assistant", "Hello.\nAsk away."), ("user", ' 2 < 3 & "x"?\n')],
    "system-turns": [
        ("system", "Be brief."),
        ("user", "Hi"),
        ("assistant", "Hi."),
        ("user", "Bye"),
    ],
}

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
LLAMA_HEADERS = (
    "{{ bos_token }}{% for m in messages %}<|start_header_id|>{{ m.role }}<|end_header_id|>\n\n"
    "{{ m.content }}<|eot_id|>{% endfor %}"
    "{% if add_generation_prompt %}<|start_header_id|>assistant<|end_header_id|>\n\n{% endif %}"
)


def split_pattern(digits: str) -> str:
    """Qwen and Llama 3 split text alike, except in how many digits stay together."""
    return (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
        + digits
        + r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )


@dataclass(frozen=True)
class Family:
    pattern: str
    special: tuple[str, ...]
    eos: str
    template: str
    bos: str | None = None
    nfc: bool = False
    ignore_merges: bool = False


QWEN = Family(
    pattern=split_pattern(r"\p{N}"),
    special=("<|endoftext|>", "<|im_start|>", "<|im_end|>"),
    eos="<|im_end|>",
    template=CHATML,
    nfc=True,
)
LLAMA = Family(
    pattern=split_pattern(r"\p{N}{1,3}"),
    special=(
        "<|begin_of_text|>",
        "<|end_of_text|>",
        "<|start_header_id|>",
        "<|end_header_id|>",
        "<|eot_id|>",
    ),
    eos="<|eot_id|>",
    template=LLAMA_HEADERS,
    bos="<|begin_of_text|>",
    ignore_merges=True,
)

LLAMA_CONFIG = {
    "model_type": "llama",
    "tie_word_embeddings": False,
    # A short original context puts frequencies in all three bands of the scaling.
    "rope_parameters": {
        "rope_type": "llama3",
        "rope_theta": 10000.0,
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    },
}
QWEN_ROPE = {"rope_type": "default", "rope_theta": 1000000.0}
TINY: dict[str, tuple[Family, dict[str, Any]]] = {
    "qwen2": (
        QWEN,
        {"model_type": "qwen2", "tie_word_embeddings": True, "rope_parameters": QWEN_ROPE},
    ),
    "qwen3": (
        QWEN,
        {
            "model_type": "qwen3",
            "head_dim": 64,
            "tie_word_embeddings": True,
            "rope_parameters": QWEN_ROPE,
        },
    ),
    "granite": (
        QWEN,
        {
            "model_type": "granite",
            "tie_word_embeddings": True,
            "attention_multiplier": 0.1,
            "embedding_multiplier": 3.0,
            "residual_multiplier": 0.6,
            "logits_scaling": 1.5,
        },
    ),
    # Its fourth layer is the first without rotation.
    "smollm3": (LLAMA, {"model_type": "smollm3", "num_hidden_layers": 4, "pad_token_id": None}),
    "llama": (LLAMA, LLAMA_CONFIG),
    "llama-sharded": (LLAMA, LLAMA_CONFIG),
}


def train_tokenizer(family: Family) -> Any:
    tokenizer = Tokenizer(models.BPE(ignore_merges=family.ignore_merges))
    if family.nfc:
        tokenizer.normalizer = normalizers.NFC()
    byte_level = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    # Trained on unsplit lines, merges cross word and digit boundaries, so a wrong pattern shows.
    tokenizer.pre_tokenizer = byte_level
    trainer = trainers.BpeTrainer(
        vocab_size=600, initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator([*TEXTS.values(), *PROMPTS, *[TEXTS["digits"]] * 3], trainer)
    split = pre_tokenizers.Split(Regex(family.pattern), behavior="isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, byte_level])
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(list(family.special))
    tokenizer.post_processor = processors.ByteLevel(trim_offsets=False)
    if family.bos:
        add_bos = processors.TemplateProcessing(
            single=f"{family.bos} $A",
            special_tokens=[(family.bos, tokenizer.token_to_id(family.bos))],
        )
        tokenizer.post_processor = processors.Sequence([tokenizer.post_processor, add_bos])
    wrapper: Any = PreTrainedTokenizerFast
    return wrapper(
        tokenizer_object=tokenizer,
        bos_token=family.bos,
        eos_token=family.eos,
        chat_template=family.template,
    )


def randomise(model: Any, real_tokens: int) -> None:
    """The stock initialisation gives a near-uniform output, which any layout would match."""
    generator = torch.Generator().manual_seed(7)
    for name, parameter in model.named_parameters():
        noise = torch.randn(parameter.shape, generator=generator)
        if "norm" in name:
            values = 1 + 0.3 * noise
        elif name.endswith("bias"):
            values = 0.5 * noise
        elif "embed_tokens" in name or "lm_head" in name:
            values = 3 * noise / parameter.shape[1] ** 0.5
            # Padding rows stay unlikely, as in a trained model.
            values[real_tokens:] = 0
        else:
            values = 1.2 * noise / parameter.shape[1] ** 0.5
        parameter.data.copy_(values)


def build_tiny(name: str, folder: Path) -> None:
    family, settings = TINY[name]
    tokenizer = train_tokenizer(family)
    config = AutoConfig.for_model(
        vocab_size=(len(tokenizer) // 64 + 1) * 64,
        hidden_size=128,
        intermediate_size=192,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=2048,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        **{"num_hidden_layers": 2} | settings,
    )
    loader: Any = AutoModelForCausalLM
    model = loader.from_config(config)
    randomise(model, len(tokenizer))
    sharded = name.endswith("-sharded")
    model.save_pretrained(folder, max_shard_size="400KB" if sharded else "1GB")
    tokenizer.save_pretrained(folder)
    assert (len(list(folder.glob("*.safetensors"))) > 1) == sharded


class Subject:
    """One checkpoint, as transformers and as yoke see it."""

    def __init__(self, binary: str, source: str) -> None:
        self.binary = binary
        self.device = f"local/{source}:F32"
        # AutoTokenizer would replace the pre-tokenizer in SmolLM2's tokenizer.json, and lose the
        # digit splitting that the model was trained with.
        self.tokenizer: Any = PreTrainedTokenizerFast.from_pretrained(source)
        self.source = source

    @cached_property
    def model(self) -> Any:
        return AutoModelForCausalLM.from_pretrained(self.source, dtype=torch.float32)

    def yoke(self, command: str, *flags: str, stdin: str) -> str:
        # Bytes, because text mode would rewrite line endings.
        done = subprocess.run(
            [self.binary, command, "-d", self.device, *flags],
            input=stdin.encode(),
            capture_output=True,
            timeout=900,
            check=False,
        )
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.decode()

    def probabilities(self, text: str) -> list[float]:
        with torch.inference_mode():
            logits = self.model(torch.tensor([self.tokenizer.encode(text)])).logits
        return list(logits[0, -1].softmax(-1).tolist())


@pytest.fixture(scope="module", params=[SMOL, *LARGE, *TINY])
def subject(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Subject:
    binary = os.environ.get("YOKE_BIN")
    if not binary:
        pytest.fail("Set YOKE_BIN to the yoke binary.", pytrace=False)
    if request.param not in TINY:
        return Subject(binary, request.param)
    folder = tmp_path_factory.mktemp(request.param)
    build_tiny(request.param, folder)
    return Subject(binary, str(folder))


@pytest.mark.parametrize("name", TEXTS)
def test_same_tokens(subject: Subject, name: str) -> None:
    tokens = json.loads(subject.yoke("tokens", "--json", stdin=TEXTS[name]))["tokens"]
    assert [token["id"] for token in tokens] == subject.tokenizer.encode(TEXTS[name])


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_same_prompt(subject: Subject, name: str) -> None:
    turns = CONVERSATIONS[name]
    transcript = "".join(
        json.dumps({"role": f"CHAT_ROLE_{role.upper()}", "content": [{"text": {"text": text}}]})
        + "\n"
        for role, text in turns
    )
    expected = subject.tokenizer.apply_chat_template(
        [{"role": role, "content": text} for role, text in turns],
        tokenize=False,
        add_generation_prompt=True,
    )
    assert subject.yoke("template", stdin=transcript) == expected


@pytest.mark.parametrize("subject", LARGE, indirect=True)
def test_same_prompt_with_tools(subject: Subject, tmp_path: Path) -> None:
    parameters = {"type": "object", "properties": {"city": {"type": "string"}}}
    function = {"name": "weather", "description": "A city's °C.", "parameters": parameters}
    tools = [{"type": "function", "function": function}]
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    question = {"role": "CHAT_ROLE_USER", "content": [{"text": {"text": "Is Oslo warm?"}}]}
    expected = subject.tokenizer.apply_chat_template(
        [{"role": "user", "content": "Is Oslo warm?"}],
        tools=tools,
        tokenize=False,
        add_generation_prompt=True,
    )
    # Under guidance, the tools are shown in yoke's own notation.
    flags = ["--tools", str(tmp_path / "tools.json"), "-c", "local.guidance=false"]
    assert subject.yoke("template", *flags, stdin=json.dumps(question) + "\n") == expected


@pytest.mark.parametrize("subject", [SMOL, *TINY], indirect=True)
def test_same_top_five(subject: Subject) -> None:
    differences: list[float] = []
    misplaced: list[str] = []
    for prompt in PROMPTS:
        expected = subject.probabilities(prompt)
        top = sorted(expected, reverse=True)[:5]
        assert top[0] > 5 * TOLERANCE, "too flat a distribution to tell right from wrong"
        candidates = json.loads(subject.yoke("next", "-k", "5", "--json", stdin=prompt))[
            "candidates"
        ]
        assert len({candidate["id"] for candidate in candidates}) == 5
        for candidate, at_rank in zip(candidates, top, strict=True):
            reference = expected[candidate["id"]]
            differences.append(abs(candidate["probability"] - reference))
            if abs(reference - at_rank) > TIE:
                misplaced.append(f"{candidate} after {prompt!r}")
    print(f"\n{subject.device}: largest probability difference {max(differences):.6f}")
    assert not misplaced
    assert max(differences) <= TOLERANCE
