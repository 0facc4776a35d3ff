"""The studio's pages, and what their script asks for. All of it needs an admin's key."""

import io
import zipfile
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from ....agent.crewai.crew import runner_of, yaml_runner_of
from ....agent.crewai.request import RunOptions
from ....agent.crewai.rollouts import roll_back, roll_out
from ....agent.crewai.snapshot import Snapshot
from ....db.versions import read_rollout
from ....workbench.selection import RunFilter
from ....workbench.studio import TIMEOUT_SECONDS, Draft, stages_of
from ....workbench.texts import texts_in
from ....workbench.versions import compare_versions, diff_of, list_versions
from ...views.whatif import rows_of
from ..access import AdminDep
from ..errors import public_text
from ..routes.bodies import Id, Text
from ..service import Service, ServiceDep
from .page import render, words_for
from .runs import scenario_names

router = APIRouter()

_MAX_REPLAYED = 50
_DAYS = 30
_MAX_NUMBER = 10**9
Number = Annotated[int, Field(ge=1, le=_MAX_NUMBER)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class DraftBody(_Strict):
    base: Number | None = None
    scenario: Id | None = None
    changes: Annotated[dict[Text, Text], Field(max_length=1000)] = {}


class MessageBody(DraftBody):
    message: Text = ""
    inputs: dict[Id, Text] = {}


class ReplayBody(DraftBody):
    last: Annotated[int, Field(ge=1, le=_MAX_REPLAYED)] = 10
    rating: Literal["bad", "good"] | None = None
    judged: bool = False
    confirmed: bool = False


class PublishBody(DraftBody):
    note: Text = ""
    latest: int = Field(description="The latest version that the editor has seen.")


class RolloutBody(_Strict):
    version: Number
    percent: float | None = Field(description="None rolls it back.")
    serial: int = Field(description="That of the rollouts that the editor has seen.")


@router.get("/studio/")
async def studio_page(
    request: Request,
    service: ServiceDep,
    _: AdminDep,
    scenario: Id | Literal[""] = "",
    base: Annotated[int | None, Query(ge=1, le=_MAX_NUMBER)] = None,
) -> Response:
    """By default it opens the latest version that has not been rolled back."""
    listed = await service.blocking(list_versions, service.database)
    usual = next((each.version for each in listed if each.state != "rolled_back"), None)
    draft = await _draft(service, DraftBody(base=base or usual, scenario=scenario or None))
    names = await scenario_names(request, service)

    def page() -> Response:
        crew = draft.original_crew
        return render(
            request,
            "studio.html",
            crew=crew,
            stages=stages_of(crew),
            texts=list(draft.texts().values()),
            originals={name: text.value for name, text in texts_in(draft.original).items()},
            inputs=[name for name in crew.template.inputs if name != "message"],
            base=draft.base,
            usual=usual,
            latest=listed[0].version if listed else 0,
            names=names,
            chosen=scenario,
            max_replayed=_MAX_REPLAYED,
        )

    return await service.blocking(page)


@router.get("/studio/versions/")
async def versions_page(request: Request, service: ServiceDep, key: AdminDep) -> Response:
    is_followed = bool(getattr(runner_of(await service.crew(None)), "live", None))

    def page() -> Response:
        # First, so that a rollout made while the page is built counts as unseen.
        with service.database.read() as connection:
            serial = read_rollout(connection).serial
        figures = compare_versions(service.database, (), _DAYS, key.tenant_id)
        values = {"serial": serial, "figures": figures, "days": _DAYS, "is_followed": is_followed}
        return render(request, "versions.html", versions=list_versions(service.database), **values)

    return await service.blocking(page)


@router.get("/studio/versions/{number}/changes")
async def changes_html(
    number: Annotated[int, Path(ge=2, le=_MAX_NUMBER)],
    request: Request,
    service: ServiceDep,
    _: AdminDep,
) -> Response:
    def page() -> Response:
        old, new = (Snapshot.of_version(service.database, n) for n in (number - 1, number))
        return render(request, "studio_diff.html", lines=diff_of(old, new).splitlines())

    return await service.blocking(page)


@router.get("/studio/versions/{number}/files")
async def download_version(
    number: Annotated[int, Path(ge=1, le=_MAX_NUMBER)], service: ServiceDep, _: AdminDep
) -> Response:
    snapshot = await service.blocking(Snapshot.of_version, service.database, number)
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in snapshot.files.items():
            archive.writestr(name, text)
    saved_as = {"Content-Disposition": f'attachment; filename="version-{number}.zip"'}
    return Response(data.getvalue(), media_type="application/zip", headers=saved_as)


@router.post("/web/studio/check")
async def check_draft(body: DraftBody, request: Request, service: ServiceDep, _: AdminDep) -> Any:
    found, t = await service.blocking((await _draft(service, body)).findings), words_for(request)
    return [
        {
            "text": each.text,
            "is_error": each.is_error,
            "message": t(
                f"findings.{each.kind}",
                detail=public_text(each.detail, service.settings),
                placeholder=f"{{{each.detail}}}",
                escaped=f"{{{{{each.detail}}}}}",
            ),
        }
        for each in found
    ]


@router.post("/web/studio/prompts")
async def prompts_html(
    body: MessageBody, request: Request, service: ServiceDep, key: AdminDep
) -> Response:
    draft, options = await _draft(service, body), _options(body, key.tenant_id)
    found = await service.blocking(draft.explain, options)
    for part in (part for step in found.steps for m in step.messages for part in m.parts):
        part.source = part.source and public_text(part.source, service.settings)
    return await service.blocking(render, request, "studio_prompts.html", explanation=found)


@router.post("/web/studio/try")
async def trial_html(
    body: MessageBody, request: Request, service: ServiceDep, key: AdminDep
) -> Response:
    draft, options = await _draft(service, body), _options(body, key.tenant_id)
    result = await service.lengthy(lambda: draft.try_out(options))
    return await service.blocking(render, request, "studio_trial.html", result=result)


@router.post("/web/studio/replay")
async def replay_html(
    body: ReplayBody, request: Request, service: ServiceDep, key: AdminDep
) -> Response:
    """Until it is confirmed, this only says what it would cost."""
    draft = await _draft(service, body)

    def page() -> Response:
        whatif = draft.whatif(RunFilter(body.last, key.tenant_id, rating=body.rating))
        crew = draft.runner.base
        model = crew.model_of(crew.template.workflow.steps[-1].task).name
        judge = whatif.judge_named(model) if body.judged else None
        plan = whatif.plan(judge)
        report = whatif.replay(plan, TIMEOUT_SECONDS, judge) if body.confirmed else None
        for run in report.runs if report else ():
            run.error = run.error and public_text(run.error, service.settings)
        return render(request, "studio_replay.html", plan=plan, report=report, rows_of=rows_of)

    return await service.lengthy(page)


@router.post("/web/studio/publish")
async def publish_draft(body: PublishBody, service: ServiceDep, key: AdminDep) -> Any:
    draft = await _draft(service, body)
    return {"version": await service.blocking(draft.publish, body.note, key.holder, body.latest)}


@router.post("/web/studio/rollout", status_code=204)
async def change_rollout(body: RolloutBody, service: ServiceDep, key: AdminDep) -> None:
    def change() -> None:
        with service.database.write(durable=True) as connection:
            if body.percent is None:
                roll_back(connection, body.version, key.holder, body.serial)
            else:
                roll_out(connection, body.version, body.percent, key.holder, body.serial)

    await service.blocking(change)


async def _draft(service: Service, body: DraftBody) -> Draft:
    runner = yaml_runner_of(await service.crew(body.scenario), "The studio")
    return Draft(runner, body.base, body.changes)


def _options(body: MessageBody, tenant_id: str) -> RunOptions:
    return RunOptions(body.message, tenant_id=tenant_id, inputs=body.inputs)
