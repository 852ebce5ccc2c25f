# UNBUILT: nobody has built or run these images yet.
#
#   docker build --target cpu -t scanpath .
#   docker run --rm -v "$PWD:/data" --user "$(id -u)" scanpath run ultrasound scan
#
#   docker build --target cuda -t scanpath:cuda .
#   docker run --rm --gpus all -v "$PWD:/data" --user "$(id -u)" scanpath:cuda run ultrasound scan --device cuda

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY scripts/system-packages scripts/
RUN scripts/system-packages
COPY . .
RUN cargo install --locked --path . --root /installed

FROM debian:bookworm-slim AS base
RUN apt-get update && apt-get install -y --no-install-recommends \
        ca-certificates python3-numpy libsqlite3-0 liblink-grammar5 link-grammar-dictionaries-en \
        gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-bad \
        gstreamer1.0-plugins-ugly gstreamer1.0-libav \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /installed/bin/scanpath /usr/local/bin/
# Any user can then keep GStreamer's registry, and add models to the cache.
ENV HOME=/tmp SCANPATH_CACHE=/var/cache/scanpath
WORKDIR /data
ENTRYPOINT ["scanpath"]

# CUDA's libraries come from their wheels, and the driver from NVIDIA's container toolkit.
FROM base AS cuda
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility,video
RUN scanpath setup --cuda --no-models && chmod -R a+rwX "$SCANPATH_CACHE"

FROM base AS cpu
RUN scanpath setup --no-models && chmod -R a+rwX "$SCANPATH_CACHE"
