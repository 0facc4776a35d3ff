providers:
  - name: openai
    base_url: http://127.0.0.1:9/v1
    base_url_env: OPENAI_BASE_URL
    api_key_env: OPENAI_API_KEY
    default_model: gpt-4o-mini
models:
  - {provider: openai, name: gpt-4o-mini, context_tokens: 128000}
  - {provider: openai, name: short, context_tokens: 8000}
  - {provider: openai, name: seeing, capabilities: [tools, json_schema, images]}
  - {provider: openai, name: toolless, capabilities: [json_schema]}
  - {provider: openai, name: tiny, context_tokens: 8192, capabilities: [small, json_schema]}
