site_name: Crewyard
strict: true
theme:
  name: readthedocs
  highlightjs: false # it would be loaded from another site
markdown_extensions: [tables, fenced_code]
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn, absolute_links: warn}
nav:
  - Home: index.md
  - tutorial.md
  - quick-start.zh.md
  - Comparison: comparison.md
  - Build:
      - guides/runs.md
      - guides/configuration.md
      - guides/models.md
      - guides/local-model.md
      - guides/crewai-projects.md
  - Let it act:
      - guides/tools.md
      - guides/mcp.md
      - guides/guardrails.md
      - guides/thought.md
  - Pass things in and out:
      - guides/conversations.md
      - guides/typed-results.md
      - guides/files.md
      - guides/batches.md
  - Use your documents:
      - guides/cited-answers.md
      - guides/knowledge.md
      - guides/scenarios.md
  - Improve it:
      - guides/workbench.md
      - guides/tuning.md
      - guides/versions.md
  - Ship it:
      - guides/hosting.md
      - guides/database.md
      - guides/server.md
      - guides/web-app.md
  - Operate it:
      - guides/workers.md
      - guides/deployment.md
      - guides/audit.md
  - Applications:
      - guides/search.md
      - guides/coding.md
  - Reference:
      - reference/python.md
      - reference/cli.md
      - reference/http.md
      - reference/yaml.md
      - reference/providers.md
      - reference/documents.md
      - reference/storage.md
      - reference/limits.md
      - reference/upgrading.md
      - reference/architecture.md
      - measurements.md
