# yaml-language-server: $schema=../schemas/database-llm_catalog.schema.json
# Providers and their models. After an edit, run: crewyard init-data
#
# A model is named provider/model. One that is not listed below works too, if its provider is.
# With no model named, the first provider whose key is set gives its default_model.

providers:
  - name: openai
    base_url: https://api.openai.com/v1
    base_url_env: OPENAI_BASE_URL
    api_key_env: OPENAI_API_KEY
    default_model: gpt-5.6-luna
    capabilities: [tools, json_schema, json_object, images, pdf]
    quirks: [max_completion_tokens]

  - name: anthropic
    protocol: anthropic
    base_url: https://api.anthropic.com
    base_url_env: ANTHROPIC_BASE_URL
    api_key_env: ANTHROPIC_API_KEY
    default_model: claude-haiku-4-5
    capabilities: [tools, json_schema, images, pdf]

  - name: gemini
    base_url: https://generativelanguage.googleapis.com/v1beta/openai
    base_url_env: GEMINI_BASE_URL
    api_key_env: GEMINI_API_KEY
    default_model: gemini-3.5-flash-lite
    capabilities: [tools, json_schema, json_object, images]
    quirks: [thought_signature]

  - name: deepseek
    base_url: https://api.deepseek.com
    base_url_env: DEEPSEEK_BASE_URL
    api_key_env: DEEPSEEK_API_KEY
    default_model: deepseek-flash
    capabilities: [tools, json_object]
    quirks: [reasoning_content]

  - name: dashscope
    # In China: https://dashscope.aliyuncs.com/compatible-mode/v1
    base_url: https://dashscope-intl.aliyuncs.com/compatible-mode/v1
    base_url_env: DASHSCOPE_BASE_URL
    api_key_env: DASHSCOPE_API_KEY
    default_model: qwen3.7-plus
    capabilities: [tools, json_object]
    quirks: [small_embedding_batches]

  - name: moonshot
    # In China: https://api.moonshot.cn/v1
    base_url: https://api.moonshot.ai/v1
    base_url_env: MOONSHOT_BASE_URL
    api_key_env: MOONSHOT_API_KEY
    default_model: kimi-k2.6
    quirks: [max_completion_tokens, reasoning_content]

  - name: zhipu
    # Outside China: https://api.z.ai/api/paas/v4
    base_url: https://open.bigmodel.cn/api/paas/v4
    base_url_env: ZHIPU_BASE_URL
    api_key_env: ZHIPU_API_KEY
    default_model: glm-5.2
    capabilities: [tools, json_object]
    quirks: [no_tool_choice]

  - name: openrouter
    base_url: https://openrouter.ai/api/v1
    base_url_env: OPENROUTER_BASE_URL
    api_key_env: OPENROUTER_API_KEY
    default_model: openai/gpt-oss-120b

  - name: groq
    base_url: https://api.groq.com/openai/v1
    base_url_env: GROQ_BASE_URL
    api_key_env: GROQ_API_KEY
    default_model: openai/gpt-oss-120b
    quirks: [max_completion_tokens]

  - name: mistral
    base_url: https://api.mistral.ai/v1
    base_url_env: MISTRAL_BASE_URL
    api_key_env: MISTRAL_API_KEY
    default_model: mistral-small-2603
    capabilities: [tools, json_schema, json_object, images]
    quirks: [random_seed]

  - name: xai
    base_url: https://api.x.ai/v1
    base_url_env: XAI_BASE_URL
    api_key_env: XAI_API_KEY
    default_model: grok-4.3
    capabilities: [tools, json_schema, json_object, images]

  - name: cerebras
    base_url: https://api.cerebras.ai/v1
    base_url_env: CEREBRAS_BASE_URL
    api_key_env: CEREBRAS_API_KEY

  - name: deepinfra
    base_url: https://api.deepinfra.com/v1/openai
    base_url_env: DEEPINFRA_BASE_URL
    api_key_env: DEEPINFRA_API_KEY

  # The three clouds sign in with their own identity libraries where no key is set.
  - name: azure
    cloud: azure
    base_url_env: AZURE_OPENAI_ENDPOINT
    api_key_env: AZURE_OPENAI_API_KEY
    capabilities: [tools, json_schema, json_object, images, pdf]
    quirks: [max_completion_tokens]

  - name: bedrock
    cloud: aws
    base_url_env: AWS_BEDROCK_BASE_URL
    api_key_env: AWS_BEARER_TOKEN_BEDROCK
    capabilities: [tools, json_schema, images, pdf]
    quirks: [max_completion_tokens]

  - name: vertex_ai
    cloud: google
    base_url_env: VERTEX_BASE_URL
    api_key_env: VERTEX_API_KEY
    capabilities: [tools, json_schema, json_object, images]
    quirks: [thought_signature]

  - name: ollama
    base_url: http://localhost:11434/v1
    base_url_env: OLLAMA_BASE_URL
    api_key_env: OLLAMA_API_KEY
    api_key_required: false
    default_model: gpt-oss:20b
    quirks: [no_tool_choice]

  - name: vllm
    base_url: http://localhost:8000/v1
    base_url_env: VLLM_BASE_URL
    api_key_env: VLLM_API_KEY
    api_key_required: false

  - name: local
    protocol: local
    api_key_required: false
    default_model: HuggingFaceTB/SmolLM2-360M-Instruct
    capabilities: [json_schema, small]

# Prices are US dollars per million tokens. Leave them or context_tokens out to use genai-prices'.
# A model may also have temperature, reasoning_effort, seed, headers and extra_body.
# To try other models when one fails, add: fallbacks: [anthropic/claude-haiku-4-5]
models:
  - {provider: openai, name: gpt-6.3-astra, context_tokens: 1050000}
  - {provider: openai, name: gpt-6.2-astra, context_tokens: 1050000}
  - {provider: openai, name: gpt-6.2-sol, context_tokens: 1050000}
  - {provider: openai, name: gpt-6.1-sol, context_tokens: 1050000}
  - {provider: openai, name: gpt-6.1-terra, context_tokens: 1050000}
  - {provider: openai, name: gpt-6-astra, context_tokens: 1050000}
  - {provider: openai, name: gpt-6-sol, context_tokens: 1050000}
  - {provider: openai, name: gpt-6-luna, context_tokens: 1050000}
  - {provider: openai, name: gpt-5.6-sol, context_tokens: 1050000}
  - {provider: openai, name: gpt-5.6-terra, context_tokens: 1050000}
  - {provider: openai, name: gpt-5.6-luna, context_tokens: 1050000}
  - {provider: openai, name: gpt-5.4-mini, context_tokens: 400000}
  - {provider: openai, name: gpt-4.1, context_tokens: 1047576, retires: "2027-01-14"}
  - {provider: openai, name: gpt-4.1-mini, context_tokens: 1047576, retires: "2027-01-14"}
  - {provider: openai, name: gpt-4o, context_tokens: 128000, retires: "2027-01-14"}
  - {provider: openai, name: gpt-4o-mini, context_tokens: 128000, retires: "2027-01-14"}
  - {provider: openai, name: text-embedding-3-small, context_tokens: 8192, capabilities: [embeddings]}

  # genai-prices 0.4 has no prices for these two.
  - {provider: anthropic, name: claude-opus-5-6, context_tokens: 1000000}
  - {provider: anthropic, name: claude-sonnet-5-6, context_tokens: 1000000}
  - {provider: anthropic, name: claude-opus-5-5, context_tokens: 1000000}
  - {provider: anthropic, name: claude-sonnet-5-5, context_tokens: 1000000}
  - {provider: anthropic, name: claude-haiku-5-5, context_tokens: 1000000}
  - {provider: anthropic, name: claude-opus-5, context_tokens: 1000000}
  - {provider: anthropic, name: claude-sonnet-5, context_tokens: 1000000}
  - {provider: anthropic, name: claude-haiku-4-5, context_tokens: 200000}
  - {provider: anthropic, name: claude-opus-4-5, context_tokens: 200000, retires: "2027-01-22"}
  - {provider: anthropic, name: claude-sonnet-4-5, context_tokens: 200000, retires: "2026-11-30"}

  - {provider: gemini, name: gemini-3.8-flash, context_tokens: 1000000}
  - {provider: gemini, name: gemini-3.7-flash, context_tokens: 1000000}
  - {provider: gemini, name: gemini-3.5-flash-lite, context_tokens: 1000000}

  - {provider: deepseek, name: deepseek-flash, context_tokens: 1000000}
  - {provider: deepseek, name: deepseek-v4-flash, context_tokens: 1000000, retires: "2026-09-10"}
  - {provider: deepseek, name: deepseek-chat, retires: "2026-07-24"}
  - {provider: deepseek, name: deepseek-reasoner, retires: "2026-07-24"}
  - {provider: deepseek, name: deepseek-v4-pro, context_tokens: 1000000}

  # genai-prices has no DashScope. These are the international prices, from models.dev and LiteLLM.
  - provider: dashscope
    name: qwen3.7-max
    context_tokens: 1000000
    input_price: 2.5
    cached_input_price: 0.5
    output_price: 7.5
  - provider: dashscope
    name: qwen3.7-plus
    # It takes 1,000,000 tokens, but these prices hold only up to 256,000.
    context_tokens: 256000
    input_price: 0.4
    cached_input_price: 0.08
    output_price: 1.6
  # Its price depends on the region and on whether it reasons, so its cost is left unknown.
  - {provider: dashscope, name: qwen-plus, context_tokens: 1000000}

  - {provider: moonshot, name: kimi-k3, context_tokens: 1048576}
  - {provider: moonshot, name: kimi-k2.6, context_tokens: 262144}

  - {provider: zhipu, name: glm-5.2, context_tokens: 1000000}

  - {provider: openrouter, name: openai/gpt-oss-120b, context_tokens: 131072}

  - {provider: groq, name: openai/gpt-oss-120b, context_tokens: 131072}

  - {provider: mistral, name: mistral-large-4, context_tokens: 1048576}
  - {provider: mistral, name: mistral-small-2603, context_tokens: 262144}

  - {provider: xai, name: grok-4.7, context_tokens: 500000}
  - {provider: xai, name: grok-4.3, context_tokens: 1000000}

  - provider: ollama
    name: gpt-oss:20b
    # The model's maximum. Ollama gives it 4,096 on most machines: set OLLAMA_CONTEXT_LENGTH
    # where it runs, and put the same number here.
    context_tokens: 131072
    input_price: 0
    output_price: 0

  - provider: local
    name: HuggingFaceTB/SmolLM2-360M-Instruct
    context_tokens: 8192
    input_price: 0
    output_price: 0
