# For a build.yaml without "forge". With one, add what tag-release.yml has: forge-token, and contents: write.
name: Release
on:
  push:
    branches: [main]
    tags: ["v*"]

permissions: {contents: read, packages: write}
concurrency: viaduct-${{ github.sha }} # a commit and its tag start a run each

jobs:
  release:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod, cache: false}
      - id: viaduct
        uses: viaduct-build/viaduct@main
        with:
          push: true
          login: true
          registry: ghcr.io/${{ github.repository_owner }}
          store: oci://ghcr.io/${{ github.repository_owner }}/${{ github.event.repository.name }}-releases
      - if: steps.viaduct.outputs.marker-moved == 'true'
        run: viaduct render --format env
