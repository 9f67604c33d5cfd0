# Written by `dagdeck export cloudbuild`: the image that the builds run in.
# Build it with dagdeck's source as the context: docker build -f Dockerfile -t IMAGE path/to/dagdeck
FROM rust:{rust}-bookworm AS build
COPY . /src
RUN cargo install --locked --path /src --root /out

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git tzdata \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /out/bin/ /usr/local/bin/
ENTRYPOINT ["dagdeck"]
