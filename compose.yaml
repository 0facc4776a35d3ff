# A server, two workers and PostgreSQL. See docs/guides/deployment.md.
name: crewyard

x-crewyard: &crewyard
  build: .
  init: true
  environment:
    CREWYARD_DATABASE_URL: postgresql://crewyard@postgres/crewyard
    # Outside the URL, so that it needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    # These are passed on if they are set.
    CREWYARD_MODEL:
    CREWYARD_ALLOWED_HOSTS:
    OPENAI_API_KEY:
    OPENAI_BASE_URL:
    ANTHROPIC_API_KEY:
    DEEPSEEK_API_KEY:

services:
  postgres:
    image: pgvector/pgvector:pg17
    environment:
      POSTGRES_USER: crewyard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while the image sets itself up, a first server listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, crewyard]
      interval: 2s
      retries: 30
    restart: unless-stopped

  init-data:
    <<: *crewyard
    command: [init-data]
    depends_on:
      postgres:
        condition: service_healthy

  server:
    <<: *crewyard
    command: [serve, --queue, --host, 0.0.0.0, --port, "8000"]
    ports:
      - 127.0.0.1:8000:8000
    depends_on: &ready
      init-data:
        condition: service_completed_successfully
    restart: unless-stopped

  worker:
    <<: *crewyard
    command: [worker, --drain, "20"]
    deploy:
      replicas: 2
    depends_on: *ready
    # The drain, and then time for the tools in flight.
    stop_grace_period: 35s
    restart: unless-stopped

volumes:
  postgres:
