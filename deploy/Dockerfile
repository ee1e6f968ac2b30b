# After make dist: docker build -f deploy/Dockerfile -t piicrf dist
# Run it with -e PIICRF_TOKEN: without a token, the sidecar refuses to listen beyond loopback.
FROM debian:12-slim
ARG TARGETARCH

# The gateway checks its provider's certificate against these.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
ADD piicrf-linux-${TARGETARCH}.tar.gz /opt/
ENV PIICRF_BUNDLE=/opt/piicrf/bundle
USER 65532:65532

# The build fails here if the sidecar needs a newer C library than this image has.
RUN ["/opt/piicrf/piicrf-sidecar", "detect", "/dev/null"]

EXPOSE 8471
ENTRYPOINT ["/opt/piicrf/piicrf-sidecar"]
CMD ["serve", "--listen", ":8471"]
