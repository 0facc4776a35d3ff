"""Three agents in turn on the local model, against xllamacpp's own defaults in the same run.

python benchmarks/local_model.py
"""

import asyncio
import time

import xllamacpp

from core.config.catalog import Provider
from core.llm.local.files import gguf_file
from core.llm.local.model import LocalModel
from core.llm.types import ModelRequest

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
OUTPUT_TOKENS = 12


def turns(number):
    for agent in ("Sorting", "Answering", "Editing"):
        rules = " ".join(f"{agent} rule {n}: be brief and exact." for n in range(10))
        facts = " ".join(f"Shelf {number}{n} holds {n + number} boxes." for n in range(6))
        question = f"{number}. {facts} Describe each shelf."
        yield [{"role": "system", "content": rules}, {"role": "user", "content": question}]


def main():
    params = xllamacpp.CommonParams()
    params.model.path, params.verbosity, params.ui = str(gguf_file(MODEL)), -1, False
    stock = xllamacpp.Server(params)
    ours = LocalModel(Provider(name="local", protocol="local"), MODEL, None)
    contenders = {
        "crewyard": lambda messages: asyncio.run(
            ours.complete(ModelRequest(messages, max_tokens=OUTPUT_TOKENS))
        ),
        "xllamacpp defaults": lambda messages: stock.handle_chat_completions(
            {"messages": messages, "max_tokens": OUTPUT_TOKENS, "temperature": 0}
        ),
    }
    seconds = dict.fromkeys(contenders, 0.0)
    for number in range(3):
        for name, complete in contenders.items():
            started = time.perf_counter()
            for messages in turns(number):
                complete(messages)
            # The first round loads the model and is not counted.
            seconds[name] += (time.perf_counter() - started) / 2 if number else 0
    for name, spent in seconds.items():
        print(f"{name}: {spent:.1f} s a round, {spent / seconds['crewyard']:.2f}x")


if __name__ == "__main__":
    main()
