name: brabo-cluster

x-brabo: &brabo
  build:
    context: ../..
    dockerfile: examples/cluster/Dockerfile
  init: true
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
  volumes:
    - files:/data
  # bubblewrap makes namespaces and mounts /proc, which Docker's default profiles forbid. No capability is added.
  security_opt:
    - seccomp=unconfined
    - apparmor=unconfined
    - systempaths=unconfined

x-environment: &environment
  BRABO_HOME: /data/home
  BRABO_STORE: postgresql://brabo:${POSTGRES_PASSWORD:?Set it to letters and digits}@postgres/brabo
  BRABO_QUEUE: procrastinate
  BRABO_SANDBOX: bubblewrap
  BRABO_MODEL: ${BRABO_MODEL:?Set it to PROVIDER:MODEL}
  BRABO_API_KEY: "${BRABO_API_KEY:-}"

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: brabo
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to letters and digits}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=brabo]
      interval: 2s
      retries: 30

  host:
    <<: *brabo
    command: [uvicorn, --app-dir=/app, "host:app", --host=0.0.0.0, --timeout-graceful-shutdown=3]
    environment:
      <<: *environment
      LEAD_TOKEN: ${LEAD_TOKEN:?Set it to a long random text}
      GUEST_TOKEN: ${GUEST_TOKEN:?Set it to a long random text}
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *brabo
    command: [brabo, worker]
    environment: *environment
    deploy:
      replicas: 3

volumes:
  database:
  files:
