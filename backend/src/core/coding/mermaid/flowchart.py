"""The syntax of a flowchart, and a flowchart from a list of links."""

import re
from collections.abc import Iterable, Sequence
from itertools import count, pairwise

from ..source import single_line
from .grammar import ACCESSIBLE, LETTER, MAX_STATEMENT_CHARS, QUOTED, STYLES, WORD, Grammar, unless

_MAX_LABEL_CHARS = 60

_FREE = unless(
    "end graph flowchart subgraph style class classDef click call href linkStyle default "
    "interpolate accTitle accDescr _self _blank _parent _top swimlane"
)
# A new token starts after leading digits, and on each side of a letter that is not ASCII.
_PART = rf"(?:[0-9]++|{_FREE}[A-Za-z_](?:[A-Za-z0-9_]|[-.](?=[A-Za-z0-9]))*+|(?![A-Za-z_]){WORD})"
_ID = rf"(?>{_PART}+)"
_STRING = r'(?:"(?!`)[^"]++"|"`[^"`]++`")'
_TEXT = rf'(?:{_STRING}|(?![/\\-])(?! *[\])}}|])(?:[^\[\](){{}}|"@`~\n]|~(?!~))++(?<![/\\-]))'
_BARE = r'(?! *[/\\])[^\[\](){}|"@`~/\\\n]+'
_BRACKETS = ("((( )))", "(( ))", "([ ])", "[[ ]]", "[( )]", "{{ }}", "[ ]", "( )", "{ }", "> ]")
_SHAPES = "|".join(re.escape(pair).replace("\\ ", _TEXT) for pair in _BRACKETS)
_SHAPE_NAME = (
    "rect|rounded|stadium|subproc|cyl|db|database|circle|diamond|diam|hex|doc|docs|das|h-cyl"
    "|lin-cyl|disk|procs|lean-r|lean-l|trap-b|trap-t|text|notch-rect|card|cloud"
)
_KIND, _LABEL = rf"shape: (?:{_SHAPE_NAME})", r'label: "[^"\\`^<>\n]+"'
_DATA = rf"@\{{ ?(?:{_KIND}(?:, {_LABEL})?|{_LABEL}, {_KIND}) ?\}}"
_SHAPE = rf"(?:{_SHAPES}|\[[- ][\w -]*\]|\[[/\\](?:{QUOTED}|{_BARE})[/\\]\])"
_NODE = rf"(?>{_ID}(?:{_DATA}|{_SHAPE}?(?::::{_ID})?))"
_GROUP = rf"(?![ox][-=.]){_NODE}(?: & (?![ox][-=.]){_NODE})*+"
_SAID = rf"(?:{QUOTED}|[{LETTER}0-9](?:[{LETTER}0-9 ,/:&+?!'、，（）]|[-.](?={WORD}))*+)"
_ARROW = r"(?:<?-{2,}>|-{3,}+|<?={2,}>|={3,}+|<?-\.+->|-\.+-|~{3,}+)(?![ox>])|(?:--|==)[ox](?= )"
_ARROW += r"|(?<= )(?:o--o|x--x)(?= )"
_LINK = (
    rf"(?:(?:{_ARROW}|<?(?:-{{2,}}|={{2,}}|-\.+-)>)(?: ?\|{_TEXT}\|)?"
    rf"|<?--(?![ox]) ?{_SAID} ?--+>|--(?![ox]) ?{_SAID} ?---+(?= )"
    rf"|<?==(?![ox]) ?{_SAID} ?==+>|-\. ?{_SAID} ?\.->"
    rf"|-\. ?{_SAID} ?\.-(?= ))"
)
_CHAIN = rf"{_GROUP}(?: ?(?>{_LINK}) ?{_GROUP})*+"
_NUMBER = r"(?:0|[1-9][0-9]{0,3})"
_LINKS = rf"(?:default|{_NUMBER}(?:,{_NUMBER})*)"
_IDS = rf"{_ID}(?:,{_ID})*"
# Mermaid takes any line that holds a direction for one.
_NO_DIRECTION = r"(?![\s\S]*direction\s+(?:T[BD]|BT|LR|RL))"
_ANYWHERE = (
    rf"{_NO_DIRECTION}{_CHAIN}(?: ?; ?{_CHAIN})*(?: ?;)?",
    rf"{_NO_DIRECTION}subgraph (?:{QUOTED}|{_ID} ?\[{_TEXT}\]|{_ID}(?:(?: [-&/] |[ /]){_ID})*);?",
    rf"(?:style {_ID}|classDef (?:default|{_IDS})|linkStyle {_LINKS}) {STYLES};?",
    rf"class {_IDS} {_ID};?",
    rf"click {_ID} (?:href )?{QUOTED}(?: {QUOTED})?(?: _blank)?;?",
    r"direction (?:T[BD]|BT|LR|RL)",
    ACCESSIBLE,
)

FLOWCHART = Grammar(
    header=rf"(?:flowchart|graph)(?: (?:T[BD]|BT|LR|RL)(?:;(?: ?{_CHAIN};)*(?: ?{_CHAIN})?)?)?",
    statements={"*": _ANYWHERE},
    opens={"subgraph": r"subgraph(?: [\s\S]*)?"},
    closes=r"end;?",
    names=rf"{_FREE}(?<!{WORD}){WORD}+(?:[-.]{WORD}+)*",
    labels=(
        r'^(?:style|class|classDef|linkStyle|click|direction) .*|^acc(?:Title|Descr).*|"[^"]*"'
        r"|\[[^\]]*\]|\([^)]*\)|\{[^}]*\}|\|[^|]*\||(?<=\w)>[^\]]*\]|:::[\w-]+"
        r"|(?<![-=])(?:--|==|-\.)(?![->=.]|[ox] ).*?(?:--|==|\.-)|[ox]?(?:--|==)[ox] "
    ),
)


def count_links(statement: str) -> int:
    """`A & B --> C & D` is four."""
    bare = re.sub(r'"[^"]*"|\[[^\]]*\]|\([^)]*\)|\{[^}]*\}', "", statement[:MAX_STATEMENT_CHARS])
    chains = [re.split(_LINK, chain) for chain in bare.split(";") if FLOWCHART.names_in(chain)]
    sizes = [[group.count("&") + 1 for group in chain] for chain in chains]
    return sum(a * b for chain in sizes for a, b in pairwise(chain))


def with_links(lines: Sequence[str], links: Iterable[tuple[str, str]]) -> list[str]:
    """The flowchart with these links between labels added. A label that it has is used again."""
    drawn, text = list(lines) or ["flowchart TD"], "\n".join(lines)
    labelled = re.findall(rf'(?<!{WORD})(?<!{WORD}[-.])({_ID})[\[({{]+"?([^"\])}}]+)', text)
    ids = {label.strip().casefold(): name for name, label in labelled}
    taken = set(re.findall(r"\w+", text))
    unused = (name for number in count(1) if (name := f"n{number}") not in taken)
    for link in links:
        labels = [single_line(re.sub(r'["`<>#%]', " ", end), _MAX_LABEL_CHARS) for end in link]
        labels = [re.sub(r"direction (?=[A-Z])", "direction: ", label) for label in labels if label]
        for label in labels:
            if label.casefold() not in ids:
                ids[label.casefold()] = next(unused)
                drawn.append(f'    {ids[label.casefold()]}["{label}"]')
        ends = list(dict.fromkeys(ids[label.casefold()] for label in labels))
        if len(ends) == 2 and (line := f"    {ends[0]} --> {ends[1]}") not in drawn:
            drawn.append(line)
    return drawn
