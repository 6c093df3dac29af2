# OSRM and osrm-distance in one image. From the checkout's root:
#   docker build --file deploy/Dockerfile --tag osrm-distance .
# Add --platform linux/arm64 for Graviton.

ARG OSRM_IMAGE=ghcr.io/project-osrm/osrm-backend:v26.8.0-debian

# Cross-compiles, so that no compiler runs under emulation. scripts/build installs the pinned Bun.
FROM --platform=$BUILDPLATFORM node:24-slim AS build
ARG TARGETARCH
WORKDIR /checkout
COPY package.json bun.lock tsconfig.json ./
COPY scripts/build scripts/setup.sh scripts/
COPY src src
RUN scripts/build --release "$(echo "$TARGETARCH" | sed s/amd64/x64/)" \
  && mv dist/release/osrm-distance-linux-* /osrm-distance

FROM $OSRM_IMAGE
ARG OSRM_IMAGE
# /scratch and /map are open to any user, so that the container can run as the owner of a mounted folder.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends awscli ca-certificates curl passwd tini \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --uid 10001 --home-dir /scratch --no-create-home osrm \
  && install --directory --mode 1777 /scratch /map
COPY LICENSE /usr/share/doc/osrm-distance/copyright
COPY deploy/image /usr/local/lib/osrm-distance
COPY --from=build /osrm-distance /usr/local/bin/osrm-distance

ENV OSRM_IMAGE=$OSRM_IMAGE HOME=/scratch TMPDIR=/scratch
USER 10001
WORKDIR /scratch
ENTRYPOINT ["tini", "--", "/usr/local/lib/osrm-distance/entry"]
CMD ["--help"]
