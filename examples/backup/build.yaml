# Shaped like Velero: three programs in one image, Linux and Windows, and the registry's name in the binary.
registry: registry.example.com/acme
platforms: [linux/amd64, linux/arm64, "windows(10.0.20348)/amd64"]
# A tag only moves forward, so "latest" is the highest final release.
tags: ["{{.Version}}", "{{if not .Prerelease}}latest{{end}}"]
components:
  - name: backup
    go:
      path: /backup
      binaries: [./cmd/restore-helper, ./cmd/pause]
      ldflags: [-s, -w, "-X main.version={{.Version}}", "-X main.registry={{.Registry}}"]
    overrides:
      - platforms: [windows]
        image: {base: "registry.example.com/windows/nanoserver:all", user: ContainerUser}
