# From the repository's root: docker build --file deploy/Dockerfile --tag verdict-server .
FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY deploy/requirements.txt ./
RUN python -m venv /opt/verdict && /opt/verdict/bin/pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY shared/verdict_shared shared/verdict_shared
COPY client/verdict_client client/verdict_client
COPY server/verdict_server server/verdict_server
RUN /opt/verdict/bin/pip install --no-cache-dir --no-deps . && /opt/verdict/bin/pip check

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/verdict --shell /usr/sbin/nologin verdict
COPY --from=build /opt/verdict /opt/verdict
ENV PATH=/opt/verdict/bin:$PATH
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# Without VERDICT_DATABASE_URL, the database is a file here: mount a volume.
WORKDIR /var/lib/verdict
EXPOSE 8787
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8787); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["verdict-server"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8787"]
