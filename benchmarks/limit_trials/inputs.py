"""Files and replies of a given size."""

import io
import random
import zipfile
import zlib
from pathlib import Path

from core.agent.crewai.template_loader import load_crewai_template
from core.coding.project.tree import Tree
from core.coding.rules import load_rules
from core.search.sources.fetching import Response
from crewyard import Knowledge

from .registry import MB

_WORDS = "leave travel hotel refund invoice manager days policy approval Oslo 报销 年假 发票 2026"


def write(name, content):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def sparse(name, size):
    with (path := write(name, b"")).open("wb") as file:
        file.truncate(size)
    return path


def repeated(unit, size):
    """`size` bytes, a megabyte at a time."""
    piece = unit * (MB // len(unit))
    for start in range(0, size, len(piece)):
        yield piece[: size - start]


def gzipped(pieces, wbits=31):
    packer = zlib.compressobj(1, wbits=wbits)
    return b"".join(map(packer.compress, pieces)) + packer.flush()


def sentences(count):
    chance, words = random.Random(1), _WORDS.split()
    return [f"Rule {n} says {' '.join(chance.choices(words, k=20))}." for n in range(count)]


def word_file(body, prolog=b"", method=zipfile.ZIP_DEFLATED):
    archive = zipfile.ZipFile(packed := io.BytesIO(), "w", method, compresslevel=1)
    with archive, archive.open("word/document.xml", "w") as part:
        part.write(prolog + b'<document xmlns="urn:w"><body>')
        for piece in body:
            part.write(piece)
        part.write(b"</body></document>")
    return packed.getvalue()


def entities(root, levels):
    """A DOCTYPE in which `&big;` stands for 10 to the power of `levels` words."""
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(levels))
    return f'<!DOCTYPE {root} [<!ENTITY e0 "word ">{nested}<!ENTITY big "&e{levels};">]>'


def rss(texts, prolog=""):
    items = "".join(
        f"<item><title>Item {n}</title><link>https://news.example/{n}</link>"
        f"<description>{text}</description></item>"
        for n, text in enumerate(texts)
    )
    feed = f"{prolog}<rss><channel><title>News</title>{items}</channel></rss>"
    return Response("https://news.example/feed", "text/xml", None, feed.encode(), False)


def adding(path):
    """Returns why the file was left out, if it was."""
    knowledge = Knowledge("trial", embeddings=None)
    knowledge.files()
    return lambda: "\n".join(map(str, knowledge.add(path).skipped)) or None


def loading(**files):
    for name, text in files.items():
        write(f"crewai/{name}.yaml", text)
    return lambda: load_crewai_template(Path.cwd())


def crew_of(count, more=""):
    texts = list(enumerate(sentences(count)))
    return loading(
        agents="".join(f"a{n}:\n  role: R\n  goal: G\n  backstory: {t}\n{more}" for n, t in texts),
        tasks="".join(
            f"t{n}:\n  description: {t}\n  expected_output: E\n  agent: a{n}\n" for n, t in texts
        ),
        workflow="steps:\n" + "".join(f"- t{n}\n" for n in range(count)),
    )


def project():
    return Tree(Path.cwd(), load_rules(None).files)
