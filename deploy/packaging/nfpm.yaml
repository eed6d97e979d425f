# `make deb` and `make dist` fill $STAGE and run nfpm from the repository's root.
name: pinchpoint
version: ${VERSION}
arch: ${ARCH}
section: net
priority: optional
maintainer: The Pinchpoint project
homepage: https://github.com/pinchpoint/pinchpoint
license: Apache-2.0
description: |-
  Prometheus exporter that finds where requests wait
  Exports the queue and the limit at every stage of a request's path, from the
  accept queue to the database, and names the stage that gave out.

overrides:
  deb:
    depends: [passwd, init-system-helpers]
    scripts:
      preinstall: deploy/packaging/add-user.sh
      postinstall: deploy/packaging/deb/postinst
      preremove: deploy/packaging/deb/prerm
      postremove: deploy/packaging/deb/postrm
  rpm:
    depends: [/usr/sbin/useradd]
    scripts:
      preinstall: deploy/packaging/add-user.sh
      postinstall: deploy/packaging/rpm/post
      preremove: deploy/packaging/rpm/preun

contents:
  - {expand: true, src: "${STAGE}/pinchpoint", dst: /usr/bin/pinchpoint}
  - {expand: true, src: "${STAGE}/systemd/*", dst: /usr/lib/systemd/system/}
  - {type: dir, dst: /etc/pinchpoint, file_info: {mode: 0755}}
  - expand: true
    src: ${STAGE}/flags
    dst: /etc/pinchpoint/flags
    type: config|noreplace
    file_info: {mode: 0640, owner: root, group: pinchpoint}
  - {expand: true, type: tree, src: "${STAGE}/prometheus", dst: /usr/share/pinchpoint/prometheus}
  - {expand: true, type: tree, src: "${STAGE}/dashboards", dst: /usr/share/pinchpoint/dashboards}
  - {expand: true, type: tree, src: "${STAGE}/postgres", dst: /usr/share/pinchpoint/postgres}
  - {expand: true, type: tree, src: "${STAGE}/nginx", dst: /usr/share/pinchpoint/nginx}
  - {expand: true, type: tree, src: "${STAGE}/docs", dst: /usr/share/doc/pinchpoint}
  - {expand: true, src: "${STAGE}/LICENSE", dst: /usr/share/doc/pinchpoint/copyright}
  - {expand: true, src: "${STAGE}/pinchpoint.1.gz", dst: /usr/share/man/man1/pinchpoint.1.gz}
  - {expand: true, src: "${STAGE}/completion/bash", dst: /usr/share/bash-completion/completions/pinchpoint}
  - {expand: true, packager: deb, src: "${STAGE}/completion/zsh", dst: /usr/share/zsh/vendor-completions/_pinchpoint}
  - {expand: true, packager: rpm, src: "${STAGE}/completion/zsh", dst: /usr/share/zsh/site-functions/_pinchpoint}
