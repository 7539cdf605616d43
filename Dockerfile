# docker build -t triode .
#
# The image keeps its compiler, so that `triode build` works in it. CI does not build this file.
FROM debian:12

WORKDIR /opt/triode
COPY tools/install-packages tools/
RUN tools/install-packages build tutorial && rm -rf /var/lib/apt/lists/*
COPY . .
RUN tools/build build
ENV PATH=/opt/triode/build:$PATH

CMD ["sleep", "infinity"]
