FROM python:3.13-slim-trixie

RUN apt-get update \
    && apt-get install -y --no-install-recommends mosquitto \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=type=bind,target=/source pip install --no-cache-dir '/source[server,postgres,s3]'

# The commands' default data folder is ./trapline-data.
RUN useradd --system --create-home --home-dir /srv/trapline trapline \
    && install -d -o trapline -m 700 /srv/trapline/trapline-data /srv/trapline/backup
USER trapline
WORKDIR /srv/trapline
ENTRYPOINT ["trapline"]
