# Shaped like kOps: images with archives, a CLI for every desktop, and a URL as the marker.
tagPlus: "-"
markers:
  - name: "markers/{{or .Git.Branch `main`}}/latest-ci.txt"
    content: "https://storage.example.com/ci/{{.Version}}\n"
defaults:
  outputs: [image, archive]
  go:
    tags: [netgo, osusergo]
    ldflags: [-s, -w, "-X main.version={{.Version}}"]
components:
  - name: controller
  - name: dns-agent
  - name: clusterctl
    platforms: [linux/amd64, linux/arm64, darwin/arm64, windows/amd64]
    outputs: [binary]
