platforms: [linux/amd64, linux/arm64]
tags: ["{{.Version}}", latest]
components:
  - name: hello
    go:
      ldflags: [-s, -w, "-X main.version={{.Version}}"]
