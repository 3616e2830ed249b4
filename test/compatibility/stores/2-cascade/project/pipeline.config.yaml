name: kept-cascade

models:
  gpt-4o-mini: { price: { input_per_mtok: 1, output_per_mtok: 4 } }
  claude-haiku-4-5: { price: { input_per_mtok: 1, output_per_mtok: 5 } }
  gpt-4o: { price: { input_per_mtok: 20, output_per_mtok: 80 } }

# The first cascade takes its confidence from log-probabilities, and the second from a field of the reply.
steps:
  - name: team
    prompt: team.md
    max_tokens: 40
    output_schema: label.json
    cascade: { cheap: gpt-4o-mini, strong: gpt-4o, target: 0.7, sample_size: 20 }
  - name: urgency
    prompt: urgency.md
    model: gpt-4o
    max_tokens: 40
    output_schema: label.json
    cascade: { cheap: claude-haiku-4-5, target: 0.7, sample_size: 20, compare: [label], confidence_field: sure }
