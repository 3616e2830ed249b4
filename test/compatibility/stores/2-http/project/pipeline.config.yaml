name: kept-http
key: id

models:
  gpt-4o-mini: { price: { input_per_mtok: 1, output_per_mtok: 4 } }

# The tests' proxy answers for localhost, so the addresses hold no port. No age for `cache` is short enough to expire.
steps:
  - name: company
    type: http
    url: http://localhost/companies/{{ company_id }}
    query: { lang: "{{ language }}", full: true }
    headers: { Accept-Language: "{{ language }}", X-Client: kept }
    api_key_env: SITE_TOKEN
    secret_headers: { X-Api-Key: SITE_KEY }
    secret_query: { signature: SITE_SIGNATURE }
    output_schema:
      type: object
      properties: { name: { type: string }, website: { type: string } }
      required: [name, website]
    allow_private: [localhost, 127.0.0.0/8]
    use_proxy: true
    rpm: 60000
    max_concurrency: 16
    max_bytes: 10000
    cache: 36500d
    timeout_seconds: 20
    retry_config: { max_attempts: 2, retry_on: [503], backoff_seconds: 0.01 }
  - name: page
    type: http
    url: "{{ company.website }}"
    allow_private: true
    use_proxy: true
    rpm: 60000
    max_concurrency: 16
    cache: true
    on_error: continue
    fallback: No page.
  - name: rating
    type: http
    url: http://localhost/ratings
    body: { name: "{{ company.name }}", id: "{{ company_id }}", tags: [kept, "in {{ language }}"], draft: false }
    response: json
    secret_headers: { X-Api-Key: SITE_KEY }
    allow_private: true
    use_proxy: true
    rpm: 60000
    max_concurrency: 16
    cache: true
  - name: summary
    prompt: summary.md
    model: gpt-4o-mini
    max_tokens: 40
