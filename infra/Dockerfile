# An image for Spark drivers and executors on Kubernetes. From the repository's root:
#   docker build -f infra/Dockerfile -t REGISTRY/morphtok:0.3.0 .

# Only the start-up scripts come from Spark's image. Spark itself is the pinned pyspark.
ARG SPARK_VERSION=4.3.0
FROM apache/spark:${SPARK_VERSION} AS spark

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless procps tini \
    && rm -rf /var/lib/apt/lists/* \
    && ln -s /usr/lib/jvm/java-17-openjdk-* /opt/java \
    && useradd --system --uid 185 --create-home spark
COPY --from=spark /opt/entrypoint.sh /opt/decom.sh /opt/

COPY pyproject.toml constraints.txt README.md LICENSE /opt/morphtok/
COPY morphtok_core /opt/morphtok/morphtok_core
COPY jobs /opt/morphtok/jobs
# Before the installation, which takes the recipes from here.
COPY conf /opt/morphtok/conf
RUN pip install --no-cache-dir -c /opt/morphtok/constraints.txt /opt/morphtok \
    && ln -s /usr/local/lib/python3.11/site-packages/pyspark /opt/spark

ENV JAVA_HOME=/opt/java \
    SPARK_HOME=/opt/spark \
    PYSPARK_PYTHON=/usr/local/bin/python3 \
    NUMBA_CACHE_DIR=/home/spark/.cache/numba
USER 185
WORKDIR /home/spark
# Proves the image, and leaves the Spanish index in the cache for every driver that uses it.
RUN morphtok demo --out /tmp/demo && rm -r /tmp/demo
ENTRYPOINT ["/opt/entrypoint.sh"]
