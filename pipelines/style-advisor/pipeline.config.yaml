# rowmill index pipelines/style-advisor pipelines/style-advisor/documents
name: style-advisor
description: Rewrites a screen's text by the few rules of a style guide that matter to it, within a token budget.

steps:
  - name: intent
    prompt: prompts/intent.prompt.md
    model: gpt-4o-mini
    max_tokens: 100
    output_schema:
      type: object
      properties:
        kinds: { type: array, items: { enum: [rule, example, voice] } }
        tags: { type: array, items: { enum: [error, button, payment, tone] }, minItems: 1 }
        persona: { enum: [beginner, expert] }
      required: [kinds, tags, persona]

  - name: guide
    type: retrieve
    search: keyword
    query: '{{ intent.tags | join(" ") }} {{ draft }}'
    retrieval_k: 8

  - name: brief
    type: compose
    intent: intent
    token_budget: 160
    weights: { tags: 4 }
    must_include: [plain-words]
    must_avoid: [jokes]
    conditionally_required:
      - { when: "tags:payment", include: [say-the-amount] }

  - name: rewrite
    prompt: prompts/rewrite.prompt.md
    model: gpt-4o-mini
    max_tokens: 200

outputs:
  rewrite: rewrite
  rules: brief.items | map(attribute="id")
