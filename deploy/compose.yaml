name: ascend-tiling

services:
  tiling:
    build: ..
    image: ascend-tiling:0.1.0
    restart: unless-stopped
    environment:
      ASCEND_TILING_TOKENS: ${ASCEND_TILING_TOKENS:-}
      # Only nginx reaches the replicas, so the client address that it forwards can be trusted.
      FORWARDED_ALLOW_IPS: "*"
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 40s
    deploy:
      replicas: 2
      resources:
        limits: {cpus: "1", memory: 768M}

  nginx:
    image: nginx:stable-alpine
    restart: unless-stopped
    # Set tokens before you publish this on another address.
    ports: ["127.0.0.1:8000:8080"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on:
      tiling:
        condition: service_healthy
        # nginx looks the replicas up once, as it starts.
        restart: true
