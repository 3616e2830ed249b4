name: kept-batch
key: id

# The first wave has been collected. The second is open at both vendors, and the third is still to be sent.
steps:
  - name: topic
    prompt: topic.md
    model: gpt-4o-mini
    max_tokens: 30
  - name: views
    parallel:
      - name: team
        prompt: team.md
        model: gpt-4o-mini
        max_tokens: 40
        output_schema: label.json
      - name: moods
        for_each: '["buyer", "seller"]'
        prompt: mood.md
        model: claude-haiku-4-5
        max_tokens: 40
        temperature: 0.5
        output_schema: label.json
  - name: summary
    when: id > 1
    prompt: summary.md
    model: claude-haiku-4-5
    max_tokens: 30
