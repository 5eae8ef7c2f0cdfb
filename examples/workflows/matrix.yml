# For a build.yaml without "forge". With one, add what tag-release.yml has: forge-token, and contents: write.
name: Release from native runners
on:
  push:
    branches: [main]
    tags: ["v*"]

permissions: {contents: read}
concurrency: viaduct-${{ github.sha }} # a commit and its tag start a run each

jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      # Decided once, so that a tag pushed meanwhile cannot part the jobs.
      version: ${{ steps.plan.outputs.version }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod, cache: false}
      - id: plan
        uses: viaduct-build/viaduct@main
        with:
          command: plan
          registry: ghcr.io/${{ github.repository_owner }}

  build:
    needs: plan
    strategy:
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.runner }}
    permissions: {contents: read, packages: write}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          # The plan's patch release. From go.mod, each runner would take the one that it has.
          go-version: ${{ matrix.go }}
          cache: false
      - uses: viaduct-build/viaduct@main
        with:
          push: true
          login: true
          registry: ghcr.io/${{ github.repository_owner }}
          store: oci://ghcr.io/${{ github.repository_owner }}/${{ github.event.repository.name }}-releases
          version: ${{ needs.plan.outputs.version }}
          platforms: ${{ matrix.platform }}
          args: --shard

  publish:
    needs: [plan, build]
    runs-on: ubuntu-24.04
    permissions: {contents: read, packages: write}
    steps:
      - uses: actions/checkout@v5
      - uses: viaduct-build/viaduct@main
        with:
          command: publish
          login: true
          store: oci://ghcr.io/${{ github.repository_owner }}/${{ github.event.repository.name }}-releases
          version: ${{ needs.plan.outputs.version }}
          args: --wait=5m
