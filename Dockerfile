# The Python of .python-version, from Docker's official image.
ARG BASE=python:3.14-slim

FROM ${BASE} AS build
COPY . /source
RUN python -m venv --without-pip /opt/streamglass \
    && python -m pip --python /opt/streamglass/bin/python install --no-cache-dir --only-binary :all: \
        --constraint /source/constraints.txt "/source[media]"

FROM ${BASE}
COPY --from=build /opt/streamglass /opt/streamglass
RUN useradd --uid 1000 --home-dir /data streamglass && install -d -o streamglass -g streamglass /data /opt/hub
USER 1000

# Models to include in the image, such as "gpt2 t5-small FacebookAI/roberta-base".
# They are stored outside the volume, so no mount can hide them.
ARG MODELS=""
ARG BAKED=${MODELS:+/opt/hub}
ENV PATH=/opt/streamglass/bin:/usr/local/bin:/usr/bin:/bin \
    HOME=/data \
    HF_HUB_CACHE=${BAKED:-/data/hub} \
    STREAMGLASS_DATA=/data/trained \
    STREAMGLASS_HOST=0.0.0.0 \
    STREAMGLASS_PORT=8000
RUN if [ -n "${MODELS}" ]; then streamglass pull ${MODELS}; fi

VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=15s \
    CMD ["python", "-c", "import http.client as h; from streamglass.app.core.settings import Settings; c = h.HTTPConnection('127.0.0.1', Settings().port); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["streamglass"]
CMD ["serve"]
