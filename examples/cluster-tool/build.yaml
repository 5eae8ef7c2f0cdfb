# Shaped like kOps: images with archives, a compressed node agent, a CLI for every desktop, and a URL as the marker.
tagPlus: "-"
markers:
  - name: "markers/{{or .Git.Branch `main`}}/latest-ci.txt"
    content: "https://storage.example.com/ci/{{.Version}}\n"
defaults:
  outputs: [image, archive]
  archive: {name: "images/{{.Name}}-{{.Arch}}.tar.gz", image: "registry.example.com/cluster/{{.Name}}:{{.Version}}"}
  go:
    tags: [netgo, osusergo]
    ldflags: [-s, -w, "-X main.version={{.Version}}"]
components:
  - name: controller
  - name: dns-agent
  - name: node-agent
    go: {main: ./cmd/dns-agent}
    outputs: [binary]
    derive: [{of: binary, name: "{{.OS}}/{{.Arch}}/{{.File}}.xz", run: [xz, --stdout, "{{.File}}"]}]
  - name: clusterctl
    platforms: [linux/amd64, linux/arm64, darwin/arm64, windows/amd64]
    outputs: [binary]
