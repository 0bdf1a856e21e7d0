# The whole stack with HTTPS. docs/server.md says what goes in .env. Needs Compose 2.23.1 or later.
name: trapline

x-trapline: &trapline
  build:
    context: ../..
    dockerfile: deploy/server/Dockerfile
  restart: unless-stopped
  init: true
  configs:
    - source: settings
      target: /srv/trapline/trapline-data/server.toml
  volumes:
    - home:/srv/trapline
  depends_on:
    database:
      condition: service_healthy
    images:
      condition: service_started

services:
  broker:
    <<: *trapline
    command: [serve, --only, broker]
    ports: ["8883:8883"]
    networks:
      default:
        # Ingest reaches it by the name on its certificate.
        aliases: ["${ADDRESS:?set ADDRESS in .env to the public host name}"]

  ingest:
    <<: *trapline
    command: [serve, --only, ingest]
    deploy:
      replicas: 2

  web:
    <<: *trapline
    command: [serve, --only, web, --host, 0.0.0.0]
    environment:
      FORWARDED_ALLOW_IPS: "*"  # its port is not published, so only the proxy reaches it

  worker:
    <<: *trapline
    command: [worker]

  https:
    image: caddy:2
    restart: unless-stopped
    command: [caddy, reverse-proxy, --from, "${ADDRESS}", --to, "web:8000"]
    ports: ["80:80", "443:443"]
    volumes:
      - certificates:/data

  database:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: trapline
      POSTGRES_PASSWORD: "${DATABASE_PASSWORD:?set DATABASE_PASSWORD in .env}"
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, trapline]
      interval: 5s
    volumes:
      - database:/var/lib/postgresql/data

  images:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -dir=/data, -s3, -volume.max=0, -master.telemetry=false]
    environment:
      AWS_ACCESS_KEY_ID: trapline
      AWS_SECRET_ACCESS_KEY: "${IMAGES_PASSWORD:?set IMAGES_PASSWORD in .env}"
    volumes:
      - images:/data

configs:
  settings:
    content: |
      database = "postgresql://trapline:${DATABASE_PASSWORD}@database/trapline"
      images = "s3://trapline"
      workers = true

      [image_options]
      endpoint_url = "http://images:8333"
      key = "trapline"
      secret = "${IMAGES_PASSWORD}"

      [broker]
      address = "${ADDRESS}"
      on_this_machine = false

volumes:
  certificates:
  database:
  home:
  images:
