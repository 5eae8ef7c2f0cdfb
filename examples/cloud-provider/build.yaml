# Shaped like cloud-provider-azure: cgo with a compiler for each architecture, and Linux and Windows in one index.
defaults:
  go:
    ldflags: [-s, -w, "-X main.version={{.Version}}"]
components:
  - name: controller-manager
    go:
      cgo: true
      ldflags: [-s, -w, "-X main.version={{.Version}}", "-extldflags -static"]
    overrides:
      - {platforms: [linux/amd64], go: {env: {CC: x86_64-linux-gnu-gcc}}}
      - {platforms: [linux/arm64], go: {env: {CC: aarch64-linux-gnu-gcc}}}
  - name: credential-provider
    platforms: [linux/amd64, linux/arm64, windows/amd64]
    go: {main: ./cmd/node-manager}
    outputs: [binary]
    binary: {name: "{{.Name}}-{{.OS}}-{{.Arch}}"} # as its users fetch it from a release page
  - name: node-manager
    platforms:
      - linux/amd64
      - linux/arm64
      - linux/arm/v7
      - windows(10.0.17763)/amd64
      - windows(10.0.19042)/amd64
      - windows(10.0.20348)/amd64
      - windows(10.0.26100)/amd64
    overrides:
      - platforms: [windows]
        go: {path: /node-manager.exe}
        image:
          base: registry.example.com/windows/nanoserver:all
          user: ContainerUser
          files:
            - from: registry.example.com/windows/servercore:all
              src: /Windows/System32/netapi32.dll
              dst: /Windows/System32/netapi32.dll
