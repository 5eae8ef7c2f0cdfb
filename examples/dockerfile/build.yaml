# One component from a Dockerfile, on the worker in BUILDKIT_HOST, and one of plain Go.
defaults:
  go:
    ldflags: [-s, -w, "-X main.version={{.Version}}"]
components:
  - name: web
    go: {main: ./cmd/web}
    dockerfile: {context: .}
  - name: cli
