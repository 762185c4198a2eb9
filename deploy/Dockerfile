# From the repository's root: docker build -f deploy/Dockerfile -t paribus .
ARG BASE=python:3.11-slim
FROM $BASE AS system
# LightGBM and XGBoost need OpenMP, and pickles need bubblewrap.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home paribus \
    && install -d -o paribus -g paribus -m 700 /data /data/blobs /data/blobs/results /runtimes
# Python's own image comes without bytecode, and a read-only one would compile it at every start.
# A layer may round the files' times, so all bytecode is tied to its source by a hash.
RUN python -m compileall -qf -j 0 --invalidation-mode checked-hash -x '/(tests?|site-packages)/' \
    "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
ENV PATH=/opt/paribus/bin:$PATH

FROM system AS build
COPY . /source
# Only CatBoost's own plots need the packages that are uninstalled. NumPy imports from its tests.
RUN python -m venv /tmp/uv && /tmp/uv/bin/pip install --no-cache-dir -c /source/constraints.txt uv \
    && python -m venv --without-pip /opt/paribus \
    && export VIRTUAL_ENV=/opt/paribus UV_NO_CACHE=1 \
    && /tmp/uv/bin/uv pip install -c /source/constraints.txt "/source[all]" \
    && /tmp/uv/bin/uv pip uninstall plotly matplotlib fonttools \
    && cd /opt/paribus/lib/python3*/site-packages \
    && find numba pandas pyarrow scipy sklearn -type d -name tests -prune -exec rm -r {} + \
    && rm -r pyarrow/include onnx/backend/test \
    && python -m compileall -qf -j 0 --invalidation-mode checked-hash . \
    && python -c "import catboost, lightgbm, onnxruntime, xgboost" \
    && install /source/deploy/entrypoint.sh /opt/paribus/bin/entrypoint \
    && mkdir /opt/paribus/kernels \
    && NUMBA_CACHE_DIR=/tmp/numba entrypoint python -m interpret_core.warm_up \
    && cp -R /tmp/numba/. /opt/paribus/kernels \
    && chmod -R a+rX /opt/paribus/kernels

FROM system
COPY --from=build /opt/paribus /opt/paribus
# Only /data, /tmp and any PARIBUS_RUNTIME_DIR are written to, so the rest may be read-only.
ENV PARIBUS_DATA_DIR=/data
ENV NUMBA_CACHE_DIR=/tmp/numba
ENV HOME=/tmp
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["entrypoint", "paribus"]
CMD ["gateway", "--host", "0.0.0.0", "--port", "8000"]
