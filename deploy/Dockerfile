# Build in the project's folder: docker build -f deploy/Dockerfile -t subface .
FROM python:3.13-slim
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir "/source[serve,sface]" \
    && useradd --create-home --home-dir /data subface
USER subface
WORKDIR /data
VOLUME /data
EXPOSE 8417
STOPSIGNAL SIGINT
ENTRYPOINT ["subface"]
CMD ["serve", "people.db", "--create", "--host", "0.0.0.0"]
