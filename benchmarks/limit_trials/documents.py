"""Limits on documents and on searching them."""

import csv
import json
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from core.agent.crewai import document_tools
from core.config.wording import packaged_wording
from core.knowledge import evaluation, ingest, query, routing, search, store
from core.knowledge.formats import archive, document, mail, pdf, records, tables
from core.thought import passages
from core.util.language import estimate_tokens
from crewyard import Knowledge
from crewyard.testing import tool_context
from support.documents import EMBEDDINGS, embeddings, packed_pdf
from support.documents import pdf as pdf_file
from support.model_server import ModelServer
from support.office import book, sheet_file

from .inputs import (
    adding,
    entities,
    repeated,
    sentences,
    sparse,
    word_file,
    write,
)
from .registry import MB, limit, pdf_readers


@limit("A file to index", document.MAX_BYTES, "larger than", far=100)
def document_size(size):
    return adding(sparse("a.txt", size))


@limit("A document's text: Markdown", document.MAX_CHARACTERS, "characters. Split")
def markdown_text(size):
    return adding(write("a.md", b"".join(repeated(b"word " * 20 + b"\n", size))))


@limit("A document's text: a CSV header in every row", document.MAX_CHARACTERS, "Split", 5000)
def csv_header(size):
    return adding(write("a.csv", f"{'h' * 100_000},b\n" + "1,2\n" * (size // 100_000)))


@limit("A document's text: an HTML header in every row", document.MAX_CHARACTERS, "Split", 500)
def html_header(size):
    rows = "<tr><td>1<td>2" * (size // 100_000)
    return adding(write("a.html", f"<table><tr><th>{'h' * 100_000}<th>b{rows}"))


@limit("Lines in a file, or tags in its markup: JSONL", document.MAX_PARTS, "lines. Split", 25)
def lines(size):
    return adding(write("a.jsonl", b"{}\n" * size))


@limit("Lines in a file, or tags in its markup: HTML", document.MAX_PARTS, "tags. Split", 25)
def html_tags(size):
    return adding(write("a.html", b"<p>" * size))


@limit("Lines in a file, or tags in its markup: Word", document.MAX_PARTS, "tags. Split", 5)
def word_tags(size):
    return adding(write("a.docx", word_file(repeated(b"<p/>", 4 * size))))


@limit("Nesting in HTML", 2048, "too deeply", far=1000)
def html_depth(size):
    return adding(write("a.html", "<div>" * size + "text"))


@limit(
    "A part of an Office file or EPUB, unpacked: a zip bomb",
    archive.MAX_PART_BYTES,
    "expands to",
    far=16,
)
def word_bomb(size):
    return adding(write("a.docx", word_file(repeated(b" ", size))))


@limit(
    "A part of an Office file or EPUB, unpacked: bzip2",
    archive.MAX_PART_BYTES,
    "not a .docx",
    far=2,
)
def word_bzip2(size):
    return adding(write("a.docx", word_file(repeated(b" ", size), method=zipfile.ZIP_BZIP2)))


@limit(
    "A part of an Office file or EPUB, unpacked: entities",
    archive.MAX_PART_BYTES,
    "damaged|no text",
    10**6,
)
def word_entities(size):
    prolog = entities("document", len(str(size))).encode()
    return adding(write("a.docx", word_file([b"<p><t>&big;</t></p>"], prolog)))


@limit("A part of an Office file or EPUB, unpacked: nesting", 256, "damaged", far=4000)
def word_depth(size):
    return adding(write("a.docx", word_file([b"<p>" * size, b"</p>" * size])))


@limit("All its parts, unpacked: a sheet", archive.MAX_UNPACKED_BYTES, "expands to", far=2)
def sheet_bomb(size):
    return adding(write("a.xlsx", sheet_file(repeated(b" ", size))))


@limit("All its parts, unpacked: chapters", archive.MAX_UNPACKED_BYTES, "expands to", far=2)
def book_bomb(size):
    return adding(write("a.epub", book(*[f"<!--{' ' * 8 * MB}-->"] * (size // (8 * MB)))))


@limit("Filled cells in a workbook", document.MAX_PARTS, "filled cells", far=5)
def filled_cells(size):
    row = b"<row>" + b"<c><v>1</v></c>" * 100 + b"</row>"
    return adding(write("a.xlsx", sheet_file([row] * (size // 100 + 1))))


@limit("Cells in a document's tables: merged in HTML", tables.MAX_CELLS, "cells, with", far=100)
def merged_cells(size):
    top, rows = "<td rowspan=0>a" * 1000, "<tr><td>b" * (size // 1000)
    return adding(write("a.html", f"<table><tr>{top}{rows}"))


@limit("Cells in a document's tables: scattered in Excel", tables.MAX_CELLS, "cells, with", far=20)
def scattered_cells(size):
    side = int(size**0.5) + 1
    rows = [b"<row>" + b"<c><v>1</v></c>" * side + b"</row>", b"<row><c><v>1</v></c></row>" * side]
    return adding(write("a.xlsx", sheet_file(rows)))


@limit("Parts of an e-mail", mail._MAX_PARTS, "parts. Save", far=1000)
def mail_parts(size):
    return adding(write("a.eml", "Content-Type: message/rfc822\n\n" * size))


@limit("Pages in a PDF", pdf._MAX_PAGES, "pages", far=3)
def pdf_pages(size):
    return adding(write("a.pdf", pdf_file(*[["A page."]] * size)))


@limit("Memory to read a PDF: a compressed stream", pdf._MAX_MEMORY, "MB of memory", far=4)
def pdf_bomb(size):
    return adding(write("a.pdf", packed_pdf(repeated(b" ", size))))


@limit("Time to read a PDF: lowered to 0.3 s", 40, "takes more than", far=4)
def pdf_time(size):
    """Megabytes of drawing that leave nothing to keep."""
    pdf._MAX_SECONDS = 0.3
    return adding(write("a.pdf", packed_pdf(repeated(b"q Q ", size * MB))))


@limit("PDFs that a process reads at once", pdf._MAX_AT_ONCE, far=5)
def pdfs_at_once(size):
    data = pdf_file(["A page."])

    def most():
        threads, counts = ThreadPoolExecutor(size), []
        reading = [threads.submit(list, pdf.read_pdf(data)) for _ in range(size)]
        while wait(reading, 0.01).not_done:
            counts.append(len(pdf_readers("self")))
        return max(counts)

    return most


@limit("A CSV cell", csv.field_size_limit(), "has a cell of over", far=100)
def csv_cell(size):
    return adding(write("a.csv", f"a,b\n1,{'x' * size}\n"))


@limit("A JSONL record's `_id`", records._MAX_ID, "has an _id of more", far=10_000)
def record_id(size):
    return adding(write("a.jsonl", json.dumps({"_id": "x" * size, "text": "a"})))


@limit("Files under one folder", ingest._MAX_FILES, "in parts", far=1.1)
def folder_size(size):
    Path("docs").mkdir()
    for number in range(size):
        if number % 50_000 == 0:
            first = write(f"{number}.png", b"")
        Path(f"docs/{number}.png").hardlink_to(first)
    return adding("docs")


@limit("A collection's or a domain's name", store._MAX_NAME, "collection's name", far=10_000)
def collection_name(size):
    return lambda: Knowledge("x" * size, embeddings=None)


@limit("A query", query.MAX_CHARACTERS, far=10_000)
def query_length(size):
    text = "x" * size
    return lambda: query.parse(text).text.count("x")


@limit("`top_k`", store.MAX_TOP_K, "top_k must be", far=10**6)
def top_k(size):
    return lambda: Knowledge("trial", embeddings=None).search("leave", top_k=size)


@limit("A file of questions for `knowledge eval`", evaluation._MAX_BYTES, "larger than", far=100)
def questions(size):
    path = sparse("questions.jsonl", size)
    return lambda: evaluation.read_questions(path)


@limit("Files that a query names", search._MAX_FILES, far=20)
def files_named(size):
    names = [write(f"docs/f{number}x.md", "Walrus.").name for number in range(size)]
    (knowledge := Knowledge(f"named{size}", embeddings=None)).add("docs")
    return lambda: sum(s.score == 1 for s in knowledge.search(" ".join(names), top_k=1).snippets)


@limit("Parts that a long message is searched in", passages.MAX_PARTS, far=100)
def message_parts(size):
    text = "The walrus keeps to rule nine when it travels, and says so at some length. " * 3 * size
    return lambda: len(passages._parts(text))


@limit("Rows or groups that `query_table` lists", document_tools.MAX_ROWS, far=2000)
def rows_listed(size):
    path = write("rows.csv", "City,Staff\n" + "".join(f"Town {n},{n}\n" for n in range(size)))
    (knowledge := Knowledge(f"rows{size}", embeddings=None)).add(path)
    *_, query_table = document_tools.document_tools(knowledge, packaged_wording(), audited=False)

    def listed():
        with tool_context():
            [found] = json.loads(query_table("rows.csv"))["passages"]
        return found["text"].count("Town ")

    return listed


@limit("Text from one search", routing.Policy().max_context_tokens)
def search_text(size):
    path = write("a.txt", "\n\n".join(sentences(size // 30)))
    (knowledge := Knowledge(f"text{size}", embeddings=None)).add(path)
    return lambda: sum(
        estimate_tokens(snippet.text) for snippet in knowledge.search("rule", top_k=1000).snippets
    )


@limit("A search's time", int(routing.Policy().timeout_seconds), "are keyword results", far=1000)
@contextmanager
def search_time(size):
    with ModelServer(embeddings()) as server:
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="test")
        (knowledge := Knowledge(f"slow{size}", embeddings=EMBEDDINGS)).add(write("a.md", "Leave."))
        server.handler = embeddings(delay=size)
        yield lambda: knowledge.search("leave", "hybrid").reason
