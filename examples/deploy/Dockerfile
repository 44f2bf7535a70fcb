# From the repository's root: docker build -f examples/deploy/Dockerfile -t tailrace .
FROM rust:1.95.0-bookworm AS build
WORKDIR /src
COPY . .
RUN rustup target add wasm32-wasip2 && cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home tailrace && install -d -o tailrace /project
COPY --from=build /src/target/release/tailrace /usr/local/bin/
USER tailrace
# Holds tailrace.toml and the state.
WORKDIR /project
VOLUME /project
EXPOSE 7420
ENTRYPOINT ["tailrace"]
CMD ["serve", "--listen", "0.0.0.0:7420", "--log-format", "json"]
