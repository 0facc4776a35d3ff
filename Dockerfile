# One image for the server, the workers and init-data. See docs/guides/deployment.md.
FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY backend/packaging backend/packaging
COPY backend/src backend/src
# uv obeys the pins in pyproject.toml. Add "--extra local" to run models in the container.
ARG EXTRAS="--extra server --extra workers"
RUN UV_PROJECT_ENVIRONMENT=/opt/crewyard \
    uv sync --no-dev --no-editable --no-cache --compile-bytecode $EXTRAS

FROM python:3.12-slim
RUN useradd --create-home --uid 1000 crewyard && install -d -o crewyard /app /data
COPY --from=build /opt/crewyard /opt/crewyard
ENV PATH=/opt/crewyard/bin:$PATH CREWYARD_HOME=/data PYTHONUNBUFFERED=1
USER 1000
# The command line finds ./configs here, and the modules that --app names.
WORKDIR /app
ENTRYPOINT ["crewyard"]
CMD ["--help"]
