name: kept-budget
version: 3

models:
  writer:
    model: gpt-4o-mini
    revision: spring
    extra_body: { seed: 7 }
    context_window: 8000
    rpm: 60000
    tpm: 10000000
    max_concurrency: 4
    price: { input_per_mtok: 100, output_per_mtok: 400, cache_read_per_mtok: 50 }
  judge: { model: claude-haiku-4-5, price: { input_per_mtok: 10, output_per_mtok: 50 } }

cost_config: { budget_usd: 0.1, warn_above_usd: 0.5 }

steps:
  - name: reply
    prompt: reply.md
    model: writer
    max_tokens: 30
    temperature: 0

eval_config:
  evaluator_prompt: judge.md
  eval_model: judge
  pass_threshold: 0.7
  min_pass_rate: 0.5
  max_failure_rate: 0.1
  max_cost_per_record_usd: 0.05
  sample_size: 6
  drift_sample_size: 3
  slice_by: region
  checks:
    - expression: output | wordcount <= 20
    - { regex: record, ignore_case: true, message: It names no record. }
