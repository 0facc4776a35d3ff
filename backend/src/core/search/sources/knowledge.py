"""A collection of the tenant's own documents, searched under the tenant's routing policy."""

import re
from functools import cached_property, partial
from pathlib import PurePath

from ...config.settings import Settings
from ...db.database import Database
from ...db.knowledge_read import reading
from ...engine.loop import in_pool
from ...errors import ModelError, UsageError
from ...knowledge import store
from ...knowledge.redaction import redact
from ...knowledge.results import Snippet
from ...knowledge.routing import Routing
from ...knowledge.store import MAX_TOP_K, Knowledge, with_routing
from ..models import Hit
from .base import ReadResult, ResultPage, SourceError

_PASSAGES_A_PAGE = 40
_MAX_PASSAGES_READ = 200
_ALL_TOKENS = 10**9
_RECORD = re.compile(r"(.*?):\d+#(.*)", re.DOTALL)
# A collection keeps no dates or authors, but articles often open with them.
_OPENING = 400
_LABELS = {
    "account": "account|author|publisher|公众号|作者|来源",
    "published": "date|published|日期|发布时间|发布日期|发表时间",
    "url": "url|link|链接|原文链接",
}


class KnowledgeSource:
    def __init__(
        self,
        collection: str,
        tenant_id: str,
        routing: Routing,
        settings: Settings,
        database: Database,
    ) -> None:
        self._collection, self._tenant_id = collection, tenant_id
        self._routing = routing
        self._settings, self._database = settings, database

    async def search(self, query: str, page: int) -> ResultPage:
        return await in_pool("knowledge", partial(self._search, query, page))

    def needs_reading(self, hit: Hit) -> bool:
        return True

    async def read(self, hit: Hit, inside: bool) -> ReadResult:
        return await in_pool("knowledge", partial(self._read, hit))

    def _search(self, query: str, page: int) -> ResultPage:
        depth = page * _PASSAGES_A_PAGE
        try:
            found = self._knowledge.search(
                query, top_k=min(depth, MAX_TOP_K), max_context_tokens=_ALL_TOKENS
            )
        except (UsageError, ModelError) as error:
            raise SourceError(str(error).rstrip(".")) from None
        if not found.snippets and not self._file_ids:
            raise SourceError(f'the collection "{self._collection}" is empty or does not exist')
        best: dict[str, Hit] = {}
        for snippet in found.snippets[depth - _PASSAGES_A_PAGE :]:
            hit = _hit(snippet)
            best.setdefault(hit.source_ref, hit)
        # Passages are sorted by score, so none after a low-confidence one is better.
        more = len(found.snippets) == depth and not found.snippets[-1].low_confidence
        return ResultPage(hits=list(best.values()), more=more)

    def _read(self, hit: Hit) -> ReadResult:
        policy = self._routing.policy(self._tenant_id)
        record = None if hit.source_ref in self._file_ids else _RECORD.fullmatch(hit.source_ref)
        file, name = record.groups() if record else (hit.source_ref, "")
        with reading(self._database, self._tenant_id, self._collection, policy.domains) as reader:
            documents = reader.documents(file_id=self._file_ids.get(file, -1), name=name)
            if not documents:
                raise SourceError("it is no longer in the collection")
            first, count = documents[0].first_id, min(documents[0].passages, _MAX_PASSAGES_READ)
            passages = reader.sections(range(first, first + count))
        whole = "\n".join(passage.text for passage in passages)
        text = redact(whole, policy.redact, policy.redact_patterns)
        return ReadResult(hit=Hit.model_validate(dict(hit) | _labelled(text) | {"text": text}))

    @cached_property
    def _knowledge(self) -> store.Knowledge:
        opened = Knowledge(
            self._collection,
            tenant_id=self._tenant_id,
            database_url=self._settings.resolved_database_url,
            config_dir=self._settings.config_dir,
        )
        return with_routing(opened, self._routing)

    @cached_property
    def _file_ids(self) -> dict[str, int]:
        with reading(self._database, self._tenant_id, self._collection) as reader:
            return {file.label: file.id for file in reader.files()}


def _hit(snippet: Snippet) -> Hit:
    """Each document is one article, so the passage's place in its file is left off."""
    is_record = snippet.source_ref.endswith(f"#{snippet.document_id}")
    return Hit(
        title=snippet.title
        or (snippet.text[:80] if is_record else PurePath(snippet.document_id).stem),
        source_ref=snippet.source_ref if is_record else snippet.document_id,
        summary=snippet.text,
        score=snippet.score,
    )


def _labelled(text: str) -> dict[str, str]:
    opening = text[:_OPENING].replace("**", "")
    found = {
        field: re.search(rf"^[-* ]*(?:{labels}) ?[:：] *(.+)$", opening, re.I | re.M)
        for field, labels in _LABELS.items()
    }
    return {field: line[1] for field, line in found.items() if line}
