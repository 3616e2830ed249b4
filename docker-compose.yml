# The server, two workers, an eval worker, Redis and Qdrant. Keys come from the environment or from .env.
x-environment: &environment
  ROWMILL_REDIS_URL: redis://redis:6379
  QDRANT_URL: http://qdrant:6333
  ROWMILL_TOKEN:
  ROWMILL_ALLOWED_HOSTS: ${ROWMILL_ALLOWED_HOSTS:-server}
  ROWMILL_WEBHOOK_URL:
  ROWMILL_TRACE_RECORDS:
  OPENAI_API_KEY:
  OPENAI_BASE_URL:
  ANTHROPIC_API_KEY:
  ANTHROPIC_BASE_URL:
  GEMINI_API_KEY:
  GEMINI_BASE_URL:
  VOYAGE_API_KEY:
  VOYAGE_BASE_URL:
  COHERE_API_KEY:
  COHERE_BASE_URL:
  OTEL_EXPORTER_OTLP_ENDPOINT:
  OTEL_EXPORTER_OTLP_HEADERS:
  OTEL_EXPORTER_OTLP_PROTOCOL:
  OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT:

x-rowmill: &rowmill
  build: .
  init: true
  restart: unless-stopped
  environment: *environment
  # --drain, and time to hand records back and send the last spans.
  stop_grace_period: 40s
  depends_on:
    redis: { condition: service_healthy }
    qdrant: { condition: service_healthy }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:9464/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
    interval: 15s
    start_period: 20s

services:
  server:
    <<: *rowmill
    # A published port needs a token. Without ROWMILL_TOKEN, one is made once: docker compose exec server cat token
    entrypoint: [sh, -ec]
    command:
      - |
        if [ -z "$$ROWMILL_TOKEN" ]; then
          [ -s token ] || (umask 077 && node -p 'crypto.randomUUID()' > token)
          export ROWMILL_TOKEN="$$(cat token)"
        fi
        exec rowmill serve pipelines --host 0.0.0.0 --drain 30
    ports: ["127.0.0.1:4000:4000"]
    volumes: [state:/data, "./pipelines:/data/pipelines:ro"]
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:4000/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
      interval: 15s
      start_period: 20s

  worker:
    <<: *rowmill
    command: [worker, --queues, enrich, --drain, "30", --metrics-port, "9464"]
    deploy: { replicas: 2 }

  eval-worker:
    <<: *rowmill
    command: [worker, --queues, eval, --drain, "30", --metrics-port, "9464"]

  redis:
    image: redis:7.4
    user: redis
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    ports: ["127.0.0.1:6379:6379"]
    volumes: [redis:/data]
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  qdrant:
    image: qdrant/qdrant:v1.18.0-unprivileged
    ports: ["127.0.0.1:6333:6333"]
    volumes: [qdrant:/qdrant/storage]
    restart: unless-stopped
    healthcheck:
      # The image has no HTTP client.
      test: [CMD, bash, -c, ": < /dev/tcp/127.0.0.1/6333"]
      interval: 5s
      start_period: 60s

volumes:
  state:
  redis:
  qdrant:
