"""Generate text with a language model that litert-torch has exported, such as SmolLM2.

python examples/generate_text.py MODEL TOKENIZER.json "The capital of France is" [--tokens 32]
"""

import argparse
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

import numpy as np

import onert_core as oc
from onert_core.formats import read_model

CACHE_PREFIX = "kv_cache_"
END_TOKENS = ("<|endoftext|>", "<|im_end|>")


def open_signature(model: str, signature: str, caches: Sequence[str]) -> oc.Runner:
    """Each cache is an input and an output of the same name. `carry` keeps it inside."""
    return oc.Runner(model, signature=signature, carry={name: name for name in caches})


def feeds(runner: oc.Runner, tokens: Sequence[int], start: int) -> dict[str, np.ndarray]:
    """The inputs for tokens from position `start` on. Each token sees those up to itself."""
    count, cache_length = next(v.shape[-2:] for v in runner.inputs if v.name == "mask")
    positions = np.arange(start, start + count, dtype=np.int32)
    if positions[-1] >= cache_length:
        raise SystemExit(f"\nThe model's cache is full: it holds {cache_length} tokens.")
    mask = np.where(np.arange(cache_length) <= positions[:, None], 0, -np.inf)
    return {
        "tokens": np.pad(np.array(tokens, np.int32), (0, count - len(tokens)))[None],
        "input_pos": positions,
        "mask": mask.astype(np.float32)[None, None],
    }


def generate(model: str, prompt: Sequence[int]) -> Iterator[int]:
    """Yield the likeliest next token, again and again."""
    signatures = read_model(model).signatures
    caches = [name for name in signatures["decode"].inputs if name.startswith(CACHE_PREFIX)]
    decode = open_signature(model, "decode", caches)

    # The prefill signature takes many tokens at once, and only fills the caches.
    *earlier, token = prompt
    prefill_name = next(name for name in signatures if name.startswith("prefill"))
    with open_signature(model, prefill_name, caches) as prefill:
        count = signatures[prefill_name].inputs["tokens"].size
        for start in range(0, len(earlier), count):
            prefill.run(feeds(prefill, earlier[start : start + count], start))
        filled = prefill.carried()

    position = len(earlier)
    while True:
        (logits,) = decode.run(feeds(decode, [token], position) | filled)
        token, position, filled = int(logits.argmax()), position + 1, {}
        yield token


def main() -> None:
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("tokenizer")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=32, help="the most tokens to generate")
    arguments = parser.parse_args()
    tokenizer = Tokenizer.from_file(arguments.tokenizer).compile()
    prompt = tokenizer.encode(arguments.prompt).ids
    if not prompt:
        parser.error("the prompt is empty")
    tokens = islice(generate(arguments.model, prompt), arguments.tokens)
    answer = takewhile(lambda token: tokenizer.id_to_token(token) not in END_TOKENS, tokens)
    print(tokenizer.decode([*prompt, *answer]))


if __name__ == "__main__":
    main()
