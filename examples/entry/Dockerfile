# For a GPU, start from a CUDA image instead, such as pytorch/pytorch.
ARG PYTHON_IMAGE=python:3.12-slim
FROM ${PYTHON_IMAGE}

# There is no network at run time, so packages and weights go into the image here.
RUN pip install --no-cache-dir "nibabel>=5.3" "numpy>=2.0"
COPY segment.py /app/

# Started with no arguments. -u keeps the log complete if the run is killed.
ENTRYPOINT ["python", "-u", "/app/segment.py"]
