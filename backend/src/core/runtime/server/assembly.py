"""The FastAPI app, put together."""

from importlib.metadata import version

from fastapi import FastAPI

from . import problems, web
from .gate import Gate
from .routes import health, internal, openai, runs, scenarios, search
from .service import Service


def assemble(service: Service) -> FastAPI:
    app = FastAPI(
        title="Crewyard",
        version=version("crewyard"),
        # FastAPI's documentation pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.watches = service, set()
    app.add_middleware(Gate, service=service)
    problems.install(app)
    for module in (runs, search, scenarios, internal, health):
        app.include_router(module.router, responses=problems.documented(problems.ErrorBody))
    app.include_router(openai.router, responses=problems.documented(problems.OpenAIErrorBody))
    web.install(app)
    return app
