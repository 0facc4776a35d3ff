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
    default_model: deepseek-v4-flash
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

# Prices are US dollars per million tokens. Leave them out to use those of genai-prices.
# To try other models when one fails, add: fallbacks: [anthropic/claude-haiku-4-5]
models:
  - {provider: openai, name: gpt-5.6-sol, context_tokens: 1050000}
  - {provider: openai, name: gpt-5.6-terra, context_tokens: 1050000}
  - {provider: openai, name: gpt-5.6-luna, context_tokens: 1050000}
  - {provider: openai, name: gpt-5.4-mini, context_tokens: 400000}
  # Due to be shut down on 2027-01-14.
  - {provider: openai, name: gpt-4o-mini, context_tokens: 128000}
  - {provider: openai, name: text-embedding-3-small, context_tokens: 8192, capabilities: [embeddings]}

  - {provider: anthropic, name: claude-opus-5, context_tokens: 1000000}
  - {provider: anthropic, name: claude-sonnet-5, context_tokens: 1000000}
  - {provider: anthropic, name: claude-haiku-4-5, context_tokens: 200000}

  - {provider: gemini, name: gemini-3.7-flash, context_tokens: 1000000}
  - {provider: gemini, name: gemini-3.5-flash-lite, context_tokens: 1000000}

  - {provider: deepseek, name: deepseek-v4-flash, context_tokens: 1000000}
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
    input_price: 0.5
    output_price: 3.0
  # Its price depends on the region and on whether it reasons, so its cost is left unknown.
  - {provider: dashscope, name: qwen-plus, context_tokens: 1000000}

  - {provider: moonshot, name: kimi-k3, context_tokens: 1048576}
  - {provider: moonshot, name: kimi-k2.6, context_tokens: 262144}

  - {provider: zhipu, name: glm-5.2, context_tokens: 1000000}

  - {provider: openrouter, name: openai/gpt-oss-120b, context_tokens: 131072}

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
