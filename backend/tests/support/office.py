"""Small Office files and books for tests."""

import io
import zipfile

import openpyxl

_KINDS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_SHEET = "xl/worksheets/sheet1.xml"


def zipped(parts):
    with zipfile.ZipFile(
        packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return packed.getvalue()


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def word(body, **parts):
    """A Word file with this XML in its body, and in parts such as `numbering`."""
    space = 'xmlns="urn:w" xmlns:w="urn:w"'
    parts["document"] = f"<body>{body}</body>"
    return zipped({f"word/{n}.xml": f"<{n} {space}>{xml}</{n}>" for n, xml in parts.items()})


def workbook(rows, title="Sheet"):
    made = openpyxl.Workbook()
    made.active.title = title
    for row in rows:
        made.active.append(row)
    return made


def sheet_file(pieces):
    """A workbook whose rows are these pieces of XML."""
    plain = zipfile.ZipFile(io.BytesIO(saved(workbook([]))))
    top = b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
    sheet = b"".join(
        [top, b'<dimension ref="A1"/><sheetData>', *pieces, b"</sheetData></worksheet>"]
    )
    return zipped({name: plain.read(name) for name in plain.namelist()} | {_SHEET: sheet})


def _links(links):
    entries = (
        f'<Relationship Id="{id}" Type="{_KINDS}/{kind}" Target="{to}"/>' for id, kind, to in links
    )
    return f"<Relationships>{''.join(entries)}</Relationships>"


def shape(text, role="body"):
    run = text if text.startswith("<") else f"<r><t>{text}</t></r>"
    return (
        f'<sp><nvSpPr><nvPr><ph type="{role}"/></nvPr></nvSpPr><txBody><p>{run}</p></txBody></sp>'
    )


def slides(*contents, **linked):
    """Slides of this XML, stored in reverse order. The last links to the parts `linked`."""
    names = [f"slide{len(contents) - n}.xml" for n in range(len(contents))]
    ids = "".join(f'<sldId id="1" r:id="{name}"/>' for name in names)
    space = f'xmlns:r="{_KINDS}"'
    parts = {
        "_rels/.rels": _links([("a", "officeDocument", "/ppt/main.xml")]),
        "ppt/main.xml": f"<presentation {space}><sldIdLst>{ids}</sldIdLst></presentation>",
        "ppt/_rels/main.xml.rels": _links((name, "slide", f"slides/{name}") for name in names),
        "ppt/slides/_rels/slide1.xml.rels": _links((k, k, f"../{k}.xml") for k in linked),
    }
    for name, xml in zip(names, contents, strict=True):
        parts[f"ppt/slides/{name}"] = f"<sld {space}>{xml}</sld>"
    return zipped(parts | {f"ppt/{kind}.xml": f"<a>{xml}</a>" for kind, xml in linked.items()})


def book(*chapters, extra=()):
    numbers = range(1, len(chapters) + 1)
    items = "".join(f'<item id="c{n}" href="part%20{n}.xhtml"/>' for n in reversed(numbers))
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    parts = {
        "META-INF/container.xml": '<container><rootfile full-path="text/book.opf"/></container>',
        "text/book.opf": f"<package><title>Guide</title>{items}{spine}</package>",
    }
    for n, body in zip(numbers, chapters, strict=True):
        parts[f"text/part {n}.xhtml"] = f"<html><head><title/></head><body>\n{body}</body></html>"
    return zipped(parts | dict(extra))
