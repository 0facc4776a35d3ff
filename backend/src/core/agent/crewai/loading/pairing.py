"""Agents for the tasks of a plain CrewAI project, whose Python code did the assigning."""

import math
import re
from collections import Counter
from collections.abc import Mapping

from .shapes import AgentConfig, TaskConfig

# Enough of a word to match "analyst" with "analysis".
_STEM_LETTERS = 5
_NAME_WEIGHT = 3


def guess_agent(
    task: str, tasks: Mapping[str, TaskConfig], agents: Mapping[str, AgentConfig]
) -> tuple[str, str]:
    """The agent, and how it was chosen."""
    names = list(agents)
    if len(names) == 1:
        return names[0], "the only agent"
    if len(names) == len(tasks):
        return names[list(tasks).index(task)], "paired by order"
    wanted = _words(task, tasks[task].description)
    offered = {name: _words(f"{name} {agent.role}", agent.goal) for name, agent in agents.items()}
    holders = Counter(word for words in offered.values() for word in words)

    def fit(name: str) -> float:
        words = offered[name]
        shared = sum(wanted[w] * words[w] * math.log(len(names) / holders[w]) for w in words)
        return shared / math.sqrt(words.total() or 1)

    return max(names, key=fit), "a guess from their wording, as the counts differ"


def _words(name: str, text: str) -> Counter[str]:
    def stems(source: str) -> set[str]:
        found = re.findall(r"[a-z]{4,}|[\u3400-\u9fff]", source.lower())
        return {word[:_STEM_LETTERS] for word in found} - {"task", "agent"}

    return Counter(dict.fromkeys(stems(text), 1) | dict.fromkeys(stems(name), _NAME_WEIGHT))
