"""The syntax of the other types that describe software."""

from .grammar import ACCESSIBLE, DIRECTION, LETTER, QUOTED, STYLES, WORD, Grammar, unless

_NAME = rf"[{LETTER}]{WORD}*+"
_ANY_NAME = rf"(?<!{WORD}){WORD}+"
_NO_DIRECTION = r"(?!.*(?i:direction\s+(?:TB|BT|LR|RL)))"


def _sequence() -> Grammar:
    free = unless(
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
        rf"autonumber|title {text}|{ACCESSIBLE}",
    )
    branches = {"alt": "else", "par": "and", "critical": "option"}
    blocks = (*branches, "box", "loop", "opt", "break", "rect")
    return Grammar(
        header="sequenceDiagram",
        statements={"*": common, "box": (member,)}
        | {block: (*common, rf"{word}(?: {text})?") for block, word in branches.items()},
        opens={b: rf"{b}(?: .*)?" for b in blocks},
        closes="end",
        names=rf"{free}{_ANY_NAME}(?:-{WORD}+)*",
        labels=rf":.*| as .*|-x| of |^(?:{'|'.join([*blocks, *branches.values()])}) .*",
    )


def _classes() -> Grammar:
    free = unless(
        "class classDef classDiagram namespace note link click callback call href cssClass style "
        "o accTitle accDescr _self _blank _parent _top default"
    )
    name = rf"{free}(?:[A-Za-z_][A-Za-z0-9_]*+|(?:(?![A-Za-z_])[{LETTER}])++)"
    typed = rf"{name}(?:~[A-Z][A-Za-z0-9, ]*~|~(?:int|str|string|float|bool)~)?"
    relation = r"(?:<\||\*|(?<= )o|<)?(?:--|\.\.)(?:\|>|\*|o(?= )|>)?"
    declaration = (
        rf"{_NO_DIRECTION}class {typed}(?:\[{QUOTED}\])?(?::::{name})?(?: ?\{{(?: ?\}})?)?"
    )
    label, called = r": ?[^:;\s][^:;]*", r"(?=[^)]*$|(?:: ?)?+[^()]+\(.*\))"
    common = (
        declaration,
        rf"{_NO_DIRECTION}{typed}(?: {QUOTED})? ?{relation} ?(?:{QUOTED} )?{typed}(?: ?{label})?",
        rf"{_NO_DIRECTION}{name} ?{called}{label}",
        rf"{_NO_DIRECTION}note (?:for {name} )?{QUOTED}",
        rf"namespace {name} ?\{{",
        rf"(?:style|classDef) {name} (?!.*[.%]){STYLES}",
        rf"{DIRECTION}|{ACCESSIBLE}",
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
    free = unless(
        "state note class classDef style scale hide click href default as stateDiagram "
        "accTitle accDescr",
        "i",
    )
    name = rf"{free}{_NAME}"
    end, label = rf"(?:\[\*\]|{name})", r": ?[^:;\s][^:;]*"
    common = (
        rf"{_NO_DIRECTION}{end} ?--> ?{end}(?: ?{label})?",
        rf"{_NO_DIRECTION}{name}(?: ?{label})?",
        rf"{_NO_DIRECTION}state (?:(?!.*(?:<<|\[\[)){QUOTED} as {name}(?: \{{)?|{name} ?\{{)",
        rf"state {name} <<(?:choice|fork|join)>>",
        rf"{_NO_DIRECTION}note (?:left|right) of {name}(?: {label}|: [^:;]+)?",
        rf"classDef (?a:{unless('default', 'i')}\w+) {STYLES}|class (?a:\w+(?:, ?\w+)* \w+)",
        rf"{DIRECTION}|{ACCESSIBLE}",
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
    free = unless(
        "erDiagram style classDef class to one many only zero optionally u title end subgraph "
        "accTitle accDescr",
        "i",
    )
    name = rf'(?:{free}{_NAME}(?:-{WORD}+)*|"[^"%\\]*[^"%\\\s]")'
    word = rf"{unless('PK FK UK', 'i')}{_NAME}"
    attribute = rf'{word}(?:\(\d+(?:,\d+)?\)|\[\])? {word}(?: [PFU]K(?:, ?[PFU]K)*)?(?: "[^"~]*")?'
    relation = r"(?:\|o|\|\||\}o|\}\|)(?:--|\.\.)(?:o\||\|\||o\{|\|\{)"
    return Grammar(
        header="erDiagram",
        statements={
            "*": (
                rf'{_NO_DIRECTION}{name} {relation} {name} ?: ?(?:{name}|"")',
                rf"{_NO_DIRECTION}{name}(?:\[{name}\])?(?: ?\{{(?: ?\}})?)?",
                rf"{DIRECTION}|{ACCESSIBLE}",
            ),
            "entity": (attribute,),
        },
        opens={"entity": r"[^:]*\{"},
        names=rf"{_ANY_NAME}(?:-{WORD}+)*",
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
    label = rf"(?:{text}|{QUOTED})"
    shape = rf"\(\({label}\)\)|\({label}\)|\[{label}\]|\{{\{{{label}\}}\}}"
    return Grammar(
        header="mindmap",
        statements={"*": (rf"(?!(?i:mindmap))(?:{text}|{_NAME}(?:{shape}))",)},
        names=r"^[^\[({:]+",
        labels="^$",
    )


SEQUENCE, CLASSES, STATES, ENTITIES = _sequence(), _classes(), _states(), _entities()
C4, SERVICES, MINDMAP = _c4(), _services(), _mindmap()
