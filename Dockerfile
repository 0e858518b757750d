# One image for every role: `migrate`, `serve --host 0.0.0.0`, `worker` and `admin`.
ARG PYTHON_IMAGE=python:3.12-slim

FROM ${PYTHON_IMAGE} AS dependencies
# /kernels takes the machine code for a processor that the package's own does not fit.
ENV PATH=/app/bin:$PATH \
    PYTHONPATH=/app \
    NUMBA_CACHE_DIR=/kernels \
    BRATSCORE_SCRATCH=/scratch \
    BRATSCORE_HEARTBEAT_FILE=/dev/shm/bratscore-heartbeat
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s CMD ["python", "/app/bin/healthcheck.py"]
ENTRYPOINT ["bratscore"]
CMD ["serve", "--host", "0.0.0.0"]
COPY requirements/server.txt /requirements.txt
# The scientific packages' own tests are a third of all files.
RUN pip install --no-cache-dir --no-compile --require-hashes -r /requirements.txt \
    && cd "$(python -c 'import site; print(site.getsitepackages()[0])')" \
    && rm -r $(find matplotlib nibabel numba numpy -name tests -prune) \
    && python -m compileall -q -j 0 . \
    && useradd --uid 10001 --create-home bratscore \
    && install -d -o bratscore -m 700 /scratch /kernels
USER 10001

# The build compiles the kernels with the pinned Numba, so that a new worker scores at once.
FROM dependencies AS package
USER 0
COPY requirements/build.txt /requirements.txt
RUN pip install --no-cache-dir --require-hashes -r /requirements.txt
COPY . /source
RUN pip install --no-cache-dir --no-deps --no-build-isolation --target /app /source \
    && test -d /app/scoring_core/kernels/compiled/shipped \
    && install -m 644 /source/deploy/healthcheck.py /app/bin/

FROM dependencies
COPY --from=package /app /app
