FROM python:3.13-slim

# Agents' commands see this image's programs, so add the toolchains that your projects need.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir "/source[postgres,web]" fastapi && rm -rf /source
COPY examples/fastapi-host/host.py /app/

RUN useradd --create-home brabo && install --directory --owner=brabo /data
USER brabo
WORKDIR /data
