"""The syntax of each type of Mermaid diagram that can be checked, as regular expressions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise

from ..source import single_line

MAX_STATEMENT_CHARS = 2000

_LETTER = r"A-Za-z_À-ÖØ-öø-ÿА-я\u3041-\u3096\u30a1-\u30fa\u4e00-\u9fcc\uac00-\ud7a3"
_WORD = rf"[{_LETTER}0-9]"
_QUOTED = r'" ?[^"`\s][^"`\n]*+"'
_PROPERTY = r"(?:fill|stroke|color|opacity|font|background|border|text|r[xy])(?:-[a-z]{3,})?"
_WORD_IN_CSS = r"(?!style|class|graph|subgraph|flow|inter|default|click|call|href)[a-z]{4,}|red"
_COLOUR = rf"\#[0-9A-Fa-f]{{3,8}}|{_WORD_IN_CSS}"
_CSS = rf"{_PROPERTY}: ?(?:{_COLOUR}|[0-9.]++(?:px|em|%)?(?:(?:, ?| )[0-9]++)*+)"
_STYLES = rf"(?>{_CSS})(?:, ?(?>{_CSS}))*+"
_DIRECTION = r"direction (?:TB|BT|LR|RL)"
_ACCESSIBLE = r"acc(?:Title|Descr) ?: ?\S.*"


@dataclass(frozen=True)
class Grammar:
    """A subset of one diagram type's syntax: Mermaid accepts whatever matches it. Patterns are
    matched against whole statements, with single spaces."""

    header: str
    statements: Mapping[str, tuple[str, ...]]
    """The statements allowed in each kind of block. "*" is for blocks that have no entry."""
    opens: Mapping[str, str] = field(default_factory=dict)
    """How each block begins. The patterns are loose, so that unknown forms are noticed too."""
    closes: str = r"\}"
    names: str = ""
    """Finds the names of a statement's parts, once its labels are taken out."""
    labels: str = r'"[^"]*"|:.*'

    def allows(self, block: str, statement: str) -> bool:
        patterns = self.statements.get(block) or self.statements["*"]
        return any(re.fullmatch(pattern, statement) for pattern in patterns)

    def opened_by(self, statement: str) -> str | None:
        return next((name for name, p in self.opens.items() if re.fullmatch(p, statement)), None)

    def names_in(self, statement: str) -> list[str]:
        return re.findall(self.names, re.sub(self.labels, " ", statement[:MAX_STATEMENT_CHARS]))


def _not_keyword(keywords: str, flags: str = "") -> str:
    """A lookahead that excludes keywords, which for Mermaid end wherever an ASCII word ends."""
    return rf"(?!(?{flags}:{'|'.join(keywords.split())})(?![A-Za-z0-9_]))"


@dataclass(frozen=True, slots=True)
class DiagramStatement:
    line: int
    indent: int
    text: str
    block: str
    """The kind of block that it is directly in, if any."""


_MAX_LABEL_CHARS = 60

# The patterns from here to FLOWCHART are for flowcharts.
_FREE = _not_keyword(
    "end graph flowchart subgraph style class classDef click call href linkStyle default "
    "interpolate accTitle accDescr _self _blank _parent _top swimlane"
)
# A new token starts after leading digits, and on each side of a letter that is not ASCII.
_PART = rf"(?:[0-9]++|{_FREE}[A-Za-z_](?:[A-Za-z0-9_]|[-.](?=[A-Za-z0-9]))*+|(?![A-Za-z_]){_WORD})"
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
_SHAPE = rf"(?:{_SHAPES}|\[[- ][\w -]*\]|\[[/\\](?:{_QUOTED}|{_BARE})[/\\]\])"
_NODE = rf"(?>{_ID}(?:{_DATA}|{_SHAPE}?(?::::{_ID})?))"
_GROUP = rf"(?![ox][-=.]){_NODE}(?: & (?![ox][-=.]){_NODE})*+"
_LINK_TEXT = rf"(?:{_QUOTED}|[{_LETTER}0-9](?:[{_LETTER}0-9 ,/:&+?!'、，（）]|[-.](?={_WORD}))*+)"
_ARROW = r"(?:<?-{2,}>|-{3,}+|<?={2,}>|={3,}+|<?-\.+->|-\.+-|~{3,}+)(?![ox>])|(?:--|==)[ox](?= )"
_ARROW += r"|(?<= )(?:o--o|x--x)(?= )"
_LINK = (
    rf"(?:(?:{_ARROW}|<?(?:-{{2,}}|={{2,}}|-\.+-)>)(?: ?\|{_TEXT}\|)?"
    rf"|<?--(?![ox]) ?{_LINK_TEXT} ?--+>|--(?![ox]) ?{_LINK_TEXT} ?---+(?= )"
    rf"|<?==(?![ox]) ?{_LINK_TEXT} ?==+>|-\. ?{_LINK_TEXT} ?\.->"
    rf"|-\. ?{_LINK_TEXT} ?\.-(?= ))"
)
_CHAIN = rf"{_GROUP}(?: ?(?>{_LINK}) ?{_GROUP})*+"
_NUMBER = r"(?:0|[1-9][0-9]{0,3})"
_LINKS = rf"(?:default|{_NUMBER}(?:,{_NUMBER})*)"
_IDS = rf"{_ID}(?:,{_ID})*"
# Mermaid takes any line that holds a direction for one.
_NOT_DIRECTION = r"(?![\s\S]*direction\s+(?:T[BD]|BT|LR|RL))"
_ANYWHERE = (
    rf"{_NOT_DIRECTION}{_CHAIN}(?: ?; ?{_CHAIN})*(?: ?;)?",
    rf"{_NOT_DIRECTION}subgraph (?:{_QUOTED}|{_ID} ?\[{_TEXT}\]|{_ID}(?:(?: [-&/] |[ /]){_ID})*);?",
    rf"(?:style {_ID}|classDef (?:default|{_IDS})|linkStyle {_LINKS}) {_STYLES};?",
    rf"class {_IDS} {_ID};?",
    rf"click {_ID} (?:href )?{_QUOTED}(?: {_QUOTED})?(?: _blank)?;?",
    r"direction (?:T[BD]|BT|LR|RL)",
    _ACCESSIBLE,
)

FLOWCHART = Grammar(
    header=rf"(?:flowchart|graph)(?: (?:T[BD]|BT|LR|RL)(?:;(?: ?{_CHAIN};)*(?: ?{_CHAIN})?)?)?",
    statements={"*": _ANYWHERE},
    opens={"subgraph": r"subgraph(?: [\s\S]*)?"},
    closes=r"end;?",
    names=rf"{_FREE}(?<!{_WORD}){_WORD}+(?:[-.]{_WORD}+)*",
    labels=(
        r'^(?:style|class|classDef|linkStyle|click|direction) .*|^acc(?:Title|Descr).*|"[^"]*"'
        r"|\[[^\]]*\]|\([^)]*\)|\{[^}]*\}|\|[^|]*\||(?<=\w)>[^\]]*\]|:::[\w-]+"
        r"|(?<![-=])(?:--|==|-\.)(?![->=.]|[ox] ).*?(?:--|==|\.-)|[ox]?(?:--|==)[ox] "
    ),
)


def count_links(statement: str) -> int:
    """The number of links in a statement. `A & B --> C & D` has four."""
    bare = re.sub(r'"[^"]*"|\[[^\]]*\]|\([^)]*\)|\{[^}]*\}', "", statement[:MAX_STATEMENT_CHARS])
    chains = [re.split(_LINK, chain) for chain in bare.split(";") if FLOWCHART.names_in(chain)]
    sizes = [[group.count("&") + 1 for group in chain] for chain in chains]
    return sum(a * b for chain in sizes for a, b in pairwise(chain))


def with_links(lines: Sequence[str], links: Iterable[tuple[str, str]]) -> list[str]:
    """Add links, each a pair of labels, to a flowchart. A label that it has keeps its node."""
    drawn, text = list(lines) or ["flowchart TD"], "\n".join(lines)
    labelled = re.findall(rf'(?<!{_WORD})(?<!{_WORD}[-.])({_ID})[\[({{]+"?([^"\])}}]+)', text)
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


_NAME = rf"[{_LETTER}]{_WORD}*+"
_ANY_NAME = rf"(?<!{_WORD}){_WORD}+"
_NO_DIRECTION = r"(?!.*(?i:direction\s+(?:TB|BT|LR|RL)))"


def _sequence() -> Grammar:
    free = _not_keyword(
        "participant actor create destroy box loop rect opt alt else par par_over and critical "
        "option break end left right links? properties details over note activate deactivate "
        "title accTitle accDescr sequenceDiagram autonumber off as",
        "i",
    )
    actor, text = rf"{free}{_NAME}(?:-(?![xX]){_NAME})*+", r"[^;#\s][^;]*"
    member = rf"(?:participant|actor) {actor}(?: as [^;#@\s][^;#@]*)?"
    common = (
        member,
        rf"{actor} ?(?:--?>>?|<<--?>>|--?[x)])[+-]? ?(?![xX]){actor} ?: ?{text}",
        rf"{actor}(?: {actor})* ?--?>>? ?{actor}(?: {actor})* ?:(?: ?{text})?",
        rf"[Nn]ote (?:(?:left|right) of {actor}|over {actor}(?:, ?{actor})?) ?: ?{text}",
        rf"(?:de)?activate {actor}",
        rf"(?:loop|opt|alt|par|critical|break|rect|box)(?: {text})?",
        rf"autonumber|title {text}|{_ACCESSIBLE}",
    )
    branches = {"alt": "else", "par": "and", "critical": "option"}
    blocks = (*branches, "box", "loop", "opt", "break", "rect")
    return Grammar(
        header="sequenceDiagram",
        statements={"*": common, "box": (member,)}
        | {block: (*common, rf"{word}(?: {text})?") for block, word in branches.items()},
        opens={b: rf"{b}(?: .*)?" for b in blocks},
        closes="end",
        names=rf"{free}{_ANY_NAME}(?:-{_WORD}+)*",
        labels=rf":.*| as .*|-x| of |^(?:{'|'.join([*blocks, *branches.values()])}) .*",
    )


def _classes() -> Grammar:
    free = _not_keyword(
        "class classDef classDiagram namespace note link click callback call href cssClass style "
        "o accTitle accDescr _self _blank _parent _top default"
    )
    name = rf"{free}(?:[A-Za-z_][A-Za-z0-9_]*+|(?:(?![A-Za-z_])[{_LETTER}])++)"
    typed = rf"{name}(?:~[A-Z][A-Za-z0-9, ]*~|~(?:int|str|string|float|bool)~)?"
    relation = r"(?:<\||\*|(?<= )o|<)?(?:--|\.\.)(?:\|>|\*|o(?= )|>)?"
    declaration = (
        rf"{_NO_DIRECTION}class {typed}(?:\[{_QUOTED}\])?(?::::{name})?(?: ?\{{(?: ?\}})?)?"
    )
    label, called = r": ?[^:;\s][^:;]*", r"(?=[^)]*$|(?:: ?)?+[^()]+\(.*\))"
    common = (
        declaration,
        rf"{_NO_DIRECTION}{typed}(?: {_QUOTED})? ?{relation} ?(?:{_QUOTED} )?{typed}(?: ?{label})?",
        rf"{_NO_DIRECTION}{name} ?{called}{label}",
        rf"{_NO_DIRECTION}note (?:for {name} )?{_QUOTED}",
        rf"namespace {name} ?\{{",
        rf"(?:style|classDef) {name} (?!.*[.%]){_STYLES}",
        rf"{_DIRECTION}|{_ACCESSIBLE}",
    )
    member = rf'(?!\[\*\]){called}[^{{}}"]+'
    return Grammar(
        header=r"classDiagram(?:-v2)?",
        statements={"*": common, "namespace": (declaration,), "class": (member,)},
        opens={"class": r"class .*\{", "namespace": r"namespace .*\{"},
        names=rf"{free}{_ANY_NAME}",
        labels=r'"[^"]*"|:.*|~.*?~|^(?:style|classDef|direction|note) .*',
    )


def _states() -> Grammar:
    free = _not_keyword(
        "state note class classDef style scale hide click href default as stateDiagram "
        "accTitle accDescr",
        "i",
    )
    name = rf"{free}{_NAME}"
    end, label = rf"(?:\[\*\]|{name})", r": ?[^:;\s][^:;]*"
    common = (
        rf"{_NO_DIRECTION}{end} ?--> ?{end}(?: ?{label})?",
        rf"{_NO_DIRECTION}{name}(?: ?{label})?",
        rf"{_NO_DIRECTION}state (?:(?!.*(?:<<|\[\[)){_QUOTED} as {name}(?: \{{)?|{name} ?\{{)",
        rf"state {name} <<(?:choice|fork|join)>>",
        rf"{_NO_DIRECTION}note (?:left|right) of {name}(?: {label}|: [^:;]+)?",
        rf"classDef (?a:{_not_keyword('default', 'i')}\w+) {_STYLES}|class (?a:\w+(?:, ?\w+)* \w+)",
        rf"{_DIRECTION}|{_ACCESSIBLE}",
    )
    return Grammar(
        header=r"stateDiagram(?:-v2)?",
        statements={"*": common, "state": (*common, "--"), "note": (r"(?!.*end note)[^:]*",)},
        opens={"state": r"state .*\{", "note": r"note (?:left|right) of [^:]*"},
        closes=r"\}|end note",
        names=rf"{free}{_ANY_NAME}",
        labels=r'"[^"]*"|:.*|<<.*|^(?:class|classDef|direction|note) .*',
    )


def _entities() -> Grammar:
    free = _not_keyword(
        "erDiagram style classDef class to one many only zero optionally u title end subgraph "
        "accTitle accDescr",
        "i",
    )
    name = rf'(?:{free}{_NAME}(?:-{_WORD}+)*|"[^"%\\]*[^"%\\\s]")'
    word = rf"{_not_keyword('PK FK UK', 'i')}{_NAME}"
    attribute = rf'{word}(?:\(\d+(?:,\d+)?\)|\[\])? {word}(?: [PFU]K(?:, ?[PFU]K)*)?(?: "[^"~]*")?'
    relation = r"(?:\|o|\|\||\}o|\}\|)(?:--|\.\.)(?:o\||\|\||o\{|\|\{)"
    return Grammar(
        header="erDiagram",
        statements={
            "*": (
                rf'{_NO_DIRECTION}{name} {relation} {name} ?: ?(?:{name}|"")',
                rf"{_NO_DIRECTION}{name}(?:\[{name}\])?(?: ?\{{(?: ?\}})?)?",
                rf"{_DIRECTION}|{_ACCESSIBLE}",
            ),
            "entity": (attribute,),
        },
        opens={"entity": r"[^:]*\{"},
        names=rf"{_ANY_NAME}(?:-{_WORD}+)*",
        labels=r":.*|\S*(?:--|\.\.)\S*|^direction .*",
    )


def _c4() -> Grammar:
    name, text = r"[A-Za-z_][A-Za-z0-9_]*", r'"[^"]+"'
    more = rf'(?:, ?(?:{text}|""(?=,)|\$[a-zA-Z]+={text}))*'
    part = r"(?:Person|(?:System|Container|Component)(?:Db|Queue)?)(?:_Ext)?"
    boundary = r"(?:(?:Enterprise_|System_|Container_)?Boundary|Deployment_Node|Node)"
    statements = (
        rf"{_NO_DIRECTION}{part}\({name}, ?{text}{more}\)",
        rf"{_NO_DIRECTION}(?:BiRel|Rel(?:_(?:[UDLR]|Up|Down|Left|Right|Back))?)"
        rf"\({name}, ?{name}, ?{text}{more}\)",
        rf"{_NO_DIRECTION}{boundary}\({name}, ?{text}{more}\) ?\{{",
    )
    return Grammar(
        header=r"C4(?:Context|Container|Component|Dynamic|Deployment)",
        statements={"*": (*statements, rf"{_NO_DIRECTION}title [^#;]+"), "boundary": statements},
        opens={"boundary": r".*\{"},
        names=r"^\w+\( *(\w+)",
        labels=r'"[^"]*"',
    )


def _services() -> Grammar:
    name = r"(?![LRTB]|(?:in|group|service|junction|align|row|column)\b|title|acc[TD])[A-Za-z_]\w*"
    look = r"(?:\([a-z]+(?::[a-z-]+)?\))?(?:\[\w[\w ]*\])?"
    return Grammar(
        header="architecture-beta",
        statements={
            "*": (
                rf"(?a:(?:(?:group|service) {name}{look}|junction {name})(?: in {name})?)",
                rf"(?a:{name}:[LRTB] <?-->? [LRTB]:{name})",
            )
        },
        names=r"(?<!\w)(?!(?:[LRTB]|in|group|service|junction)\b)\w+",
        labels=r"\(.*?\)|\[.*?\]|\{group\}",
    )


def _mindmap() -> Grammar:
    text = r'[^\[\](){}":`\s][^\[\](){}"`]*'
    label = rf"(?:{text}|{_QUOTED})"
    shape = rf"\(\({label}\)\)|\({label}\)|\[{label}\]|\{{\{{{label}\}}\}}"
    return Grammar(
        header="mindmap",
        statements={"*": (rf"(?!(?i:mindmap))(?:{text}|{_NAME}(?:{shape}))",)},
        names=r"^[^\[({:]+",
        labels="^$",
    )


SEQUENCE, CLASSES, STATES, ENTITIES = _sequence(), _classes(), _states(), _entities()
C4, SERVICES, MINDMAP = _c4(), _services(), _mindmap()
