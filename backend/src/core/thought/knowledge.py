"""`Knowledge` whose searches are audited, counted and alerted on, as those of a thought are."""

from functools import cached_property
from typing import Self

from ..knowledge import store
from ..knowledge.results import SearchResult
from .auditor import Auditor
from .templates import load_thought_templates


class Knowledge(store.Knowledge):
    __doc__ = store.Knowledge.__doc__

    def for_tenant(self, tenant_id: str | None) -> Self:
        # Made before the copy, so that all tenants share it.
        _ = self._auditor
        return super().for_tenant(tenant_id)

    def _finished(self, result: SearchResult) -> None:
        super()._finished(result)
        self._auditor.searched(result, self.tenant_id, self.collection)

    @cached_property
    def _auditor(self) -> Auditor:
        templates = load_thought_templates(self._settings.config_dir)
        return Auditor(self._settings, self._database, templates)
