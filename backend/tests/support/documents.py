"""Documents for tests: small PDFs, and a stand-in for an embeddings endpoint."""

import io
import json
import re
import zlib

import pypdfium2

from .model_server import Raw

EMBEDDINGS = "openai/text-embedding-3-small"

# The stand-in's whole grasp of meaning: these words are the same to it.
_SYNONYMS = {
    "holiday": "leave",
    "furlough": "leave",
    "vacation": "leave",
    "年假": "leave",
    "lodging": "hotel",
}


def embeddings(dimensions=256, delay=0.0):
    """A handler for ModelServer whose vectors count words."""

    def vector(text):
        counts = [0.0] * dimensions
        for word in re.findall("年假|[a-z]{4,}|[\u4e00-\u9fff]", text.lower()):
            counts[zlib.crc32(_SYNONYMS.get(word, word).encode()) % dimensions] += 1
        return counts

    def handler(body):
        data = [{"index": n, "embedding": vector(text)} for n, text in enumerate(body["input"])]
        return Raw(200, iter([" ", json.dumps({"data": data})]), chunk_delay=delay)

    return handler


def jsonl(path, records):
    """Write records given as {id: text} or {id: (title, text)}."""
    rows = (
        {"_id": id, "title": "", "text": value}
        if isinstance(value, str)
        else {"_id": id, "title": value[0], "text": value[1]}
        for id, value in records.items()
    )
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
    return path


def packed_pdf(pieces):
    """One page, whose drawing is these pieces of bytes, compressed."""
    packer = zlib.compressobj(1)
    stream = b"".join(map(packer.compress, pieces)) + packer.flush()
    return (
        b"%%PDF-1.4\n1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj\n"
        b"2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj\n"
        b"3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R>> endobj\n"
        b"4 0 obj <</Filter /FlateDecode /Length %d>>\nstream\n%b\nendstream endobj\n"
        b"trailer <</Root 1 0 R>>" % (len(stream), stream)
    )


def pdf(*pages, bookmark=None):
    """A PDF with these lines of text on each page. A page that is None holds only a picture."""
    kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
    outline = "/Outlines <</First 4 0 R /Last 4 0 R>>" if bookmark else ""
    objects = [
        f"<</Type /Catalog /Pages 2 0 R {outline}>>",
        f"<</Type /Pages /Kids [{kids}] /Count {len(pages)}>>",
        "<</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>",
        f"<</Title ({bookmark})>>",
    ]
    for lines in pages:
        drawn = "q 99 0 0 99 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q"
        if lines is not None:
            drawn = (
                f"BT /F 11 Tf 14 TL 50 750 Td {' '.join(f'({line}) Tj T*' for line in lines)} ET"
            )
        objects += [
            "<</Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] "
            f"/Resources <</Font <</F 3 0 R>>>> /Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1))
    # PDFium adds the table of offsets as it saves.
    document = pypdfium2.PdfDocument(f"%PDF-1.4\n{body}trailer <</Root 1 0 R>>".encode())
    document.save(saved := io.BytesIO())
    document.close()
    return saved.getvalue()
