"""The judged sets that retrieval is measured on, and their vectors' cache.

Questions at even positions are for fitting and tuning. Those at odd positions are held out.
"""

import contextlib
import hashlib
import json
import os
import sqlite3
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from core.config.initial.init_data import init_data
from core.knowledge.encoder import Encoder
from core.knowledge.evaluation import JudgedQuestion, read_questions
from core.knowledge.store import Knowledge

HERE = Path(__file__).parent
CACHE = HERE / ".cache"
HANDBOOKS = HERE.parent / "backend" / "tests" / "support"

# Whose questions count as being on other subjects. XQuAD, CMRC and 2Wiki are all from Wikipedia.
STRANGERS = {
    "scifact": ("xquad-en", "2wiki-101"),
    "cmrc2018-dev": ("xquad-zh",),
    "2wiki-101": ("scifact", "xquad-en"),
    "xquad-en": ("scifact", "2wiki-101"),
    "xquad-zh": ("cmrc2018-dev",),
}


@dataclass(frozen=True)
class JudgedSet:
    name: str
    documents: list[dict]
    questions: list[JudgedQuestion]
    strangers: list[JudgedQuestion]

    def index(self, folder, embeddings, collection=None, documents=None, url=None):
        collection = collection or self.name
        file = folder / f"{collection}.jsonl"
        file.write_text("\n".join(map(json.dumps, documents or self.documents)))
        url = url or f"sqlite:///{folder}/knowledge.db"
        knowledge = Knowledge(collection, embeddings=embeddings, database_url=url)
        knowledge.add(file)
        return knowledge


@contextlib.contextmanager
def postgres_databases():
    """A function that gives a new, set-up database on a private server with default settings."""
    sys.path.append(str(HERE.parent / "backend" / "tests"))
    from support.postgres import PostgresServer

    def create():
        init_data(database_url=(url := server.create_database()))
        return url

    with PostgresServer() as server:
        yield create


def data_folder():
    if not (folder := os.environ.get("CREWYARD_TEST_DATA")):
        sys.exit("Set CREWYARD_TEST_DATA to the folder that holds retrieval/.")
    return Path(folder) / "retrieval"


def load(name):
    """A set by its name. In `a@b`, the questions of a are put to the documents of b."""
    asked, _, corpus = name.partition("@")
    if name.startswith(("handbook-", "colloquial-")):
        return JudgedSet(name, _handbook(corpus or asked)[0], *_handbook(asked)[1:])
    data = data_folder()
    with (data / (corpus or asked) / "corpus.jsonl").open(encoding="utf-8") as lines:
        documents = [json.loads(line) for line in lines]
    strangers = [
        JudgedQuestion(question.text, {})
        for other in STRANGERS[asked]
        for question in spread(read_questions(data / other), 300 // len(STRANGERS[asked]))
    ]
    return JudgedSet(name, documents, read_questions(data / asked), strangers)


def spread(questions, count):
    """About `count`, evenly spaced, and in pairs so that each stays in its own half."""
    step = 2 * max(1, round(len(questions) / count))
    return [q for at in range(0, len(questions) - 1, step) for q in questions[at : at + 2]]


def _handbook(name):
    file, language = name.split("-")
    book = yaml.safe_load((HANDBOOKS / f"{file}.yaml").read_text(encoding="utf-8"))[language]
    entries = list(enumerate(book["passages"]))
    documents = [{"_id": str(n), "title": title, "text": text} for n, (title, text, _) in entries]
    questions = [JudgedQuestion(text, {str(n): 1}) for n, entry in entries for text in entry[2]]
    return documents, questions, [JudgedQuestion(text, {}) for text in book["unanswered"]]


def cache_vectors():
    """Keep what the local model computes, by the text's hash. Delete the cache if it changes."""
    CACHE.mkdir(exist_ok=True)
    cache = sqlite3.connect(CACHE / "vectors.db", 60, isolation_level=None, check_same_thread=False)
    cache.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
        "CREATE TABLE IF NOT EXISTS vectors (hash TEXT PRIMARY KEY, vector BLOB)"
    )
    compute, lock = Encoder.encode, threading.Lock()

    def encode(encoder, text):
        key = hashlib.sha256(text.encode()).hexdigest()
        with lock:
            if row := cache.execute("SELECT vector FROM vectors WHERE hash = ?", [key]).fetchone():
                return np.frombuffer(row[0], np.float32)
            vector = compute(encoder, text)
            cache.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?)", [key, vector.tobytes()])
            return vector

    Encoder.encode = encode
