# From the repository's root: docker build -f deploy/Dockerfile -t paribus .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/paribus \
    && /opt/paribus/bin/pip install --no-cache-dir -c /source/constraints.txt "/source[all,s3]"

FROM python:3.11-slim
# LightGBM and XGBoost need OpenMP, and pickles need bubblewrap.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home paribus \
    && install -d -o paribus -g paribus -m 700 /data /data/blobs /data/blobs/results /runtimes
COPY --from=build /opt/paribus /opt/paribus
# Only /data, /tmp and any PARIBUS_RUNTIME_DIR are written to, so the rest may be read-only.
ENV PATH=/opt/paribus/bin:$PATH
ENV PARIBUS_DATA_DIR=/data
ENV NUMBA_CACHE_DIR=/tmp/numba
ENV HOME=/tmp
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["paribus"]
CMD ["gateway", "--host", "0.0.0.0", "--port", "8000"]
