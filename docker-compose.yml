# Redis, Qdrant and two workers. Keys come from the environment or from .env.
services:
  redis:
    image: redis:7.4
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    ports: ["127.0.0.1:6379:6379"]
    volumes: [redis:/data]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  qdrant:
    image: qdrant/qdrant:v1.18.0
    ports: ["127.0.0.1:6333:6333"]
    volumes: [qdrant:/qdrant/storage]
    restart: unless-stopped

  worker:
    build: .
    init: true
    restart: unless-stopped
    deploy: { replicas: 2 }
    depends_on:
      redis: { condition: service_healthy }
    environment:
      ROWMILL_REDIS_URL: redis://redis:6379
      OPENAI_API_KEY:
      ANTHROPIC_API_KEY:
      VOYAGE_API_KEY:

volumes:
  redis:
  qdrant:
