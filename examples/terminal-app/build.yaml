# Shaped like k9s: bundles and packages on a release page, an install script, a Homebrew tap and a Scoop bucket.
about:
  description: Shows what your cluster is doing
  license: Apache-2.0
  maintainer: Acme <dev@example.com>
forge:
  url: https://git.example.com/acme/gauge
  kind: gitea
  title: "Gauge {{.Version}}"
  notes:
    exclude: ["^docs:", "^test:"]
    groups: [{title: Features, match: "^feat"}, {title: Fixes, match: "^fix"}]
    footer: "Install it with `curl -fsSL https://git.example.com/acme/gauge/releases/download/{{.Git.Tag}}/install.sh | sh`."
checksums: {name: checksums.sha256}
attest: {sbom: spdx}
components:
  - name: gauge
    platforms: [linux/amd64, linux/arm64, darwin/universal, windows/amd64]
    outputs: [bundle, package]
    go: {ldflags: [-s, -w, "-X main.version={{.Version}}"]}
    bundle:
      name: "gauge_{{title .OS}}_{{.Arch}}"
      files: [completions]
    package:
      formats: [deb, rpm, apk]
      name: "gauge_{{.OS}}_{{.Arch}}"
      files:
        - {src: gauge.conf, dst: /etc/gauge.conf, config: true}
        - {src: completions/gauge.bash, dst: /usr/share/bash-completion/completions/gauge}
assets:
  - {name: "{{if .Git.Tag}}install.sh{{end}}", template: install} # it holds the page's URLs
gitRepos:
  - url: https://git.example.com/acme/homebrew-tap
    tokenEnv: TAP_TOKEN
    files: [{path: Formula/gauge.rb, template: homebrew}]
  - url: https://git.example.com/acme/scoop-bucket
    tokenEnv: TAP_TOKEN
    files: [{path: bucket/gauge.json, template: scoop}]
