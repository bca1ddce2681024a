# Two replicas behind nginx: docker compose -f deploy/compose.yaml up --build
x-replica: &replica
  build: ..
  restart: unless-stopped
  volumes:
    - data:/data
  environment:
    STREAMGLASS_PUBLIC_URL: ${PUBLIC_URL:-}
    STREAMGLASS_MEMORY: ${MEMORY:-3}
    STREAMGLASS_DOWNLOADS: ${DOWNLOADS:-}
    STREAMGLASS_TRAINING: ${TRAINING:-}

services:
  one: *replica
  two: *replica
  nginx:
    image: nginx:stable-alpine
    restart: unless-stopped
    # nginx resolves the replicas' addresses only at startup, so it restarts when an upgrade replaces them.
    depends_on:
      one: &ready { condition: service_healthy, restart: true }
      two: *ready
    ports:
      - "8000:8000"
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro

volumes:
  data:
