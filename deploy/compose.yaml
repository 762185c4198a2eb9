# PARIBUS_API_KEYS=team:KEY REDIS_PASSWORD=HEX docker compose -f deploy/compose.yaml up --build
name: paribus

x-redis-url: &redis-url redis://:${REDIS_PASSWORD:?set it to some hex digits}@redis:6379/0

x-part: &part
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 20s
  depends_on:
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *part
  environment:
    PARIBUS_REDIS_URL: *redis-url
    PARIBUS_MAX_JOB_MEMORY_BYTES: "3000000000"
  volumes: ["blobs:/data:ro", "results:/data/blobs/results"]
  networks: [store]

services:
  redis:
    image: redis:8
    command: [redis-server, --dir, /data, --save, "", --appendonly, "yes", --appendfsync, always,
              --maxmemory, 1gb, --maxmemory-policy, noeviction, --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD, sh, -c, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 60
    restart: unless-stopped
    mem_limit: 2g
    volumes: ["redis:/data"]
    networks: [store]

  gateway:
    <<: *part
    command: [gateway, --host, 0.0.0.0, --port, "8000"]
    environment:
      PARIBUS_REDIS_URL: *redis-url
      PARIBUS_API_KEYS: ${PARIBUS_API_KEYS:?set it to tenant:key}
      PARIBUS_READ_ONLY_KEYS:
      # Each is passed on if your shell has it. See docs/registries.md.
      PARIBUS_PUBLIC_URL:
      PARIBUS_MLFLOW_URL:
      PARIBUS_MLFLOW_MODELS:
      PARIBUS_MLFLOW_WEBHOOK_SECRET:
      PARIBUS_MLFLOW_POLL_SECONDS:
      PARIBUS_CALLBACK_HOSTS:
      PARIBUS_CALLBACK_SECRETS:
      PARIBUS_DATASET_PREFIXES:
      PARIBUS_ENDPOINT_HOSTS:
      MLFLOW_TRACKING_TOKEN:
      MLFLOW_TRACKING_USERNAME:
      MLFLOW_TRACKING_PASSWORD:
      MLFLOW_S3_ENDPOINT_URL:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_REGION:
      AWS_ENDPOINT_URL:
      TMPDIR: /data  # large multipart uploads pass through it, and /tmp is memory
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]
      start_period: 2m
    # Keys travel in the clear, so publish it further only behind TLS.
    ports: ["127.0.0.1:8000:8000"]
    mem_limit: 4g
    volumes: ["blobs:/data", "results:/data/blobs/results"]
    networks: [store, outside]

  worker:
    <<: *worker
    command: [worker, --workers, "2", --threads, "1", --serves, "files,sandboxes"]
    mem_limit: 7g

  quick-worker:
    <<: *worker
    command: [worker, --workers, "1", --threads, "1", --quick-only, --serves, "files,sandboxes"]
    mem_limit: 4g

  # The only worker with a way out. It asks model servers, and loads no model.
  endpoint-worker:
    <<: *worker
    command: [worker, --workers, "1", --threads, "1", --serves, endpoints]
    environment:
      PARIBUS_REDIS_URL: *redis-url
      PARIBUS_MAX_JOB_MEMORY_BYTES: "3000000000"
      # Each is passed on if your shell has it. See docs/model-servers.md.
      PARIBUS_ENDPOINT_HOSTS:
      PARIBUS_ENDPOINT_CREDENTIALS:
    mem_limit: 4g
    networks: [store, outside]

networks:
  store: {internal: true}
  outside: {}

volumes:
  redis: {}
  blobs: {}
  results: {}
