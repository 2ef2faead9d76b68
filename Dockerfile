# Never built or run by the project's tests.
FROM python:3.15-slim-trixie

# pg_dump and pg_restore, for `carimbo backup` and `carimbo restore`.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/*

COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.lock /source \
    && useradd --system --create-home --home-dir /var/lib/carimbo carimbo

USER carimbo
WORKDIR /var/lib/carimbo
VOLUME /var/lib/carimbo
EXPOSE 8000
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["carimbo"]
CMD ["serve", "--bind", "0.0.0.0:8000"]
