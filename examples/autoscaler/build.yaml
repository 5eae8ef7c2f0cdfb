# Shaped like cluster-autoscaler: a module in a subfolder, prefixed git tags, a CMD, and a repository for each architecture.
gitTagPrefix: scaler-
platforms: [linux/amd64, linux/arm64, linux/s390x]
components:
  - name: scaler
    go:
      dir: scaler
      main: .
      path: /scaler
      ldflags: [-s, "-X main.version={{.Version}}"]
    image:
      base: gcr.io/distroless/static:nonroot
      entrypoint: []
      cmd: [/scaler]
      archTags: true
