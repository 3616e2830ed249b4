name: kept-agent
key: id

steps:
  - name: research
    prompt: research.md
    model: gpt-4o-mini
    max_tokens: 200
    temperature: 0.2
    output_schema: finding.json
    max_iterations: 6
    token_budget: 20000
    exit_conditions: [output.confidence >= 0.8]
    fallback_behavior: raise
    validate:
      - expression: output.finding != ""
    tools: &tools
      - name: lookup
        type: http
        description: Looks a company up by its number.
        parameters: { type: object, properties: { number: { type: integer } }, required: [number] }
        url: http://localhost/companies/{{ number }}
        secret_headers: { X-Api-Key: SITE_KEY }
        allow_private: true
        use_proxy: true
        rpm: 60000
        max_concurrency: 16
        cache: true
      - { name: convert, type: code, module: convert.mjs, cache: true }
  - name: audit
    prompt: audit.md
    model: claude-haiku-4-5
    max_tokens: 200
    output_schema: finding.json
    exit_conditions: [output.confidence >= 0.8]
    fallback_behavior: return_partial
    tools: *tools
