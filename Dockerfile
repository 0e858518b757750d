# One image for every role: `migrate`, `serve --host 0.0.0.0`, `worker` and `admin`.
ARG PYTHON_IMAGE=python:3.12-slim

FROM ${PYTHON_IMAGE} AS dependencies
COPY requirements/server.txt /requirements.txt
RUN python -m venv --without-pip /venv \
    && pip --python /venv install --no-cache-dir --require-hashes -r /requirements.txt

# Compiled here, so that a new worker scores at once. Numba finds them again by the source's path.
FROM dependencies AS kernels
COPY scoring_core /app/scoring_core
RUN PYTHONPATH=/app NUMBA_CACHE_DIR=/kernels /venv/bin/python -m scoring_core.segmentation.warming

FROM ${PYTHON_IMAGE} AS package
COPY . /source
RUN pip install --no-cache-dir --no-deps --target /app /source \
    && sed -i '1c#!/venv/bin/python' /app/bin/bratscore \
    && cp /source/deploy/healthcheck.py /app/bin/

FROM ${PYTHON_IMAGE}
RUN useradd --uid 10001 --create-home bratscore && install -d -o bratscore -m 700 /scratch
ENV PATH=/app/bin:/venv/bin:$PATH \
    PYTHONPATH=/app \
    NUMBA_CACHE_DIR=/kernels \
    BRATSCORE_SCRATCH=/scratch \
    BRATSCORE_HEARTBEAT_FILE=/dev/shm/bratscore-heartbeat
USER 10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s CMD ["python", "/app/bin/healthcheck.py"]
ENTRYPOINT ["bratscore"]
CMD ["serve", "--host", "0.0.0.0"]
COPY --from=dependencies /venv /venv
# Writable, because another kind of processor needs its own kernels.
COPY --from=kernels --chown=10001 /kernels /kernels
COPY --from=package /app /app
