"""`crewyard knowledge`: add, search, list, remove and evaluate documents."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..console import count, err, out, plain, print_json, print_rows, progress_bar
from ..options import Config, Json, Tenant, settings_for
from ..views.results import DEFAULT_COLLECTION

if TYPE_CHECKING:
    from ...knowledge.store import Knowledge

Collection = Annotated[str, typer.Option("--collection", "-c", help="The collection's name.")]

_MODES = "auto, keyword, vector, graph or hybrid"


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Index documents and search them.", no_args_is_help=True)
    commands = {"add": add, "search": search, "list": list_, "remove": remove, "eval": eval_}
    for name, command in commands.items():
        group.command(name)(command)
    app.add_typer(group, name="knowledge")


def add(
    paths: Annotated[list[Path], typer.Argument(help="Files and folders.", readable=False)],
    collection: Collection = DEFAULT_COLLECTION,
    domain: Annotated[str | None, typer.Option(help="The data domain to put them in.")] = None,
    embeddings: Annotated[
        str | None, typer.Option(help="Make vectors too, with local or a provider/model.")
    ] = None,
    tenant: Tenant = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Index documents, or bring them up to date."""
    knowledge = _open(collection, tenant, config, embeddings)
    with progress_bar() as bar:
        task = bar.add_task("", total=1)
        report = knowledge.add(
            paths,
            domain=domain,
            progress=lambda done, file: bar.update(
                task, completed=done, description=plain(file)[-40:]
            ),
        )
    for skipped in report.skipped:
        err.print(plain(f"Skipped {skipped}"), style="yellow")
    if as_json:
        print_json(report)
    else:
        counts = report.model_dump(exclude={"skipped"})
        out.print("Documents: " + ", ".join(f"{n:,} {name}" for name, n in counts.items()))
        if embeddings and (passages := sum(file.passages for file in knowledge.files())):
            out.print(plain(f"Vectors: {count(passages, 'passage')}, embedded by {embeddings}"))
    if report.added or report.updated or report.unchanged:
        given = {"--collection": collection, "--tenant": tenant, "--config": config}
        flags = shlex.join(str(word) for pair in given.items() if pair[1] for word in pair)
        err.print(plain(f'Ask with: crewyard run "QUESTION" {flags}'))
    elif report.skipped:
        raise typer.Exit(1)


def search(
    query: str,
    collection: Collection = DEFAULT_COLLECTION,
    mode: Annotated[str, typer.Option(help=f"{_MODES}.")] = "auto",
    top_k: Annotated[int, typer.Option(help="How many passages.")] = 5,
    domain: Annotated[
        list[str] | None, typer.Option(help="Only this data domain. May be repeated.")
    ] = None,
    tenant: Tenant = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Find the passages that bear on a question."""
    knowledge = _open(collection, tenant, config)
    result = knowledge.search(query, mode, top_k, domains=domain or None)
    if as_json:
        return print_json(result)
    err.print(plain(f"{result.mode}, {result.seconds:.2f} s. {result.reason}"), style="dim")
    if not result.snippets:
        out.print("Nothing was found." if knowledge.files() else _empty(collection))
    for snippet in result.snippets:
        flag = " (low confidence)" if snippet.low_confidence else ""
        where = " > ".join(filter(None, (snippet.title, snippet.heading)))
        out.print(plain(f"{snippet.score:.2f}{flag}  {snippet.source_ref}  {where}"), style="bold")
        if len(snippet.path) > 1:
            first, *hops = snippet.path
            way = "".join(f" -[{step.entity}]-> {step.source_ref}" for step in hops)
            out.print(plain(f"via {first.source_ref}{way}"), style="dim")
        out.print(plain(snippet.text), end="\n\n")
    return None


def list_(
    collection: Collection = DEFAULT_COLLECTION,
    tenant: Tenant = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """List the files of a collection."""
    files = _open(collection, tenant, config).files()
    if as_json:
        print_json({"collection": collection, "files": files})
    elif files:
        rows = [(f.file, f.domain, f"{f.documents:,}", f"{f.passages:,}") for f in files]
        print_rows(("File", "Domain", "Documents", "Passages"), rows)
    else:
        out.print(_empty(collection))


def remove(
    target: Annotated[str, typer.Argument(help="A file, a folder, or a JSONL record's _id.")],
    collection: Collection = DEFAULT_COLLECTION,
    tenant: Tenant = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Take documents out of a collection. The files themselves are left alone."""
    removed = _open(collection, tenant, config).remove(target)
    if as_json:
        print_json({"removed": removed})
    else:
        out.print(f"Documents: {removed:,} removed")


def eval_(
    questions: Annotated[
        Path, typer.Argument(help='JSONL with "text" and "relevant", or a folder in BEIR layout.')
    ],
    collection: Collection = DEFAULT_COLLECTION,
    mode: Annotated[
        list[str] | None, typer.Option(help=f"{_MODES}. May be repeated. Default: all.")
    ] = None,
    tenant: Tenant = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Measure retrieval on your own questions."""
    from ...errors import UsageError
    from ...knowledge.evaluation import evaluate, read_questions

    asked = read_questions(questions)
    knowledge = _open(collection, tenant, config)
    if not knowledge.files():
        raise UsageError(_empty(collection))
    modes = mode or ["auto", *knowledge.modes()]
    with progress_bar() as bar:
        task = bar.add_task("Searching", total=len(asked) * len(modes))
        results = [evaluate(knowledge, asked, each, lambda: bar.advance(task)) for each in modes]
    if all(scores.ndcg_at_10 == 0 for scores in results):
        err.print("No relevant document was ever found. Are their ids those that search shows?")
    if as_json:
        return print_json({"collection": collection, "modes": results})
    names = ("Mode", "Questions", "nDCG@10", "hit@5", "all@8", "Flagged", "If no answer")
    rows = [tuple(map(_cell, scores.model_dump().values())) for scores in results]
    return print_rows((*names, "Degraded", "p95 s"), rows)


def _open(
    collection: str, tenant: str | None, config: Path | None, embeddings: str | None = None
) -> "Knowledge":
    from ...knowledge.store import Knowledge

    folder = settings_for(config).config_dir
    return Knowledge(collection, tenant_id=tenant, embeddings=embeddings, config_dir=folder)


def _empty(collection: str) -> str:
    return plain(f'The collection "{collection}" is empty. Fill it with: crewyard knowledge add')


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
