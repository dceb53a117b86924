# docker build -t reins .
# docker run -p 127.0.0.1:8080:8080 -v models:/models reins serve -m owner/repo

# Debian testing has a current libllama, with code for each kind of CPU.
FROM debian:testing AS build
WORKDIR /src
COPY setup/requirements/debian.txt .
RUN apt-get update && xargs apt-get install --yes --no-install-recommends <debian.txt
COPY . .
RUN make bundle BUILD=build-debian

FROM debian:12-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates && rm -r /var/lib/apt/lists
COPY --from=build /src/build-debian/bundle /opt/reins
RUN useradd reins && install -d -o reins /models
USER reins
ENV PATH=/opt/reins/bin:/usr/bin:/bin LLAMA_ARG_HOST=0.0.0.0 REINS_CACHE=/models
VOLUME /models
EXPOSE 8080
ENTRYPOINT ["reins"]
CMD ["--help"]
