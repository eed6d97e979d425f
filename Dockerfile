FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG REVISION
ENV CGO_ENABLED=0
RUN GOARCH=$TARGETARCH go build -trimpath -o /pinchpoint \
      -ldflags="-s -w -X github.com/prometheus/common/version.Revision=$REVISION" ./cmd/pinchpoint \
 && go run -trimpath ./deploy/container/setcap /pinchpoint

FROM scratch
LABEL org.opencontainers.image.title=pinchpoint \
      org.opencontainers.image.source=https://github.com/pinchpoint/pinchpoint \
      org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /pinchpoint /src/LICENSE /
# Not a CMD, which any flag given to the container would replace.
ENV PINCHPOINT_WEB_LISTEN_ADDRESS=:10187
USER 65532:65532
EXPOSE 10187
ENTRYPOINT ["/pinchpoint"]
