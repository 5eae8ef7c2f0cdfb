#!/bin/sh
# Fills a local registry with images, some for amd64 alone, and audits a stack that uses them.
# Usage: ./run.sh 127.0.0.1:5000 [AUDIT FLAGS...]
set -eu
cd "$(dirname "$0")"
registry=$1
shift

publish() { NAME=$1 PLATFORMS=$3 viaduct build --quiet --push --registry "$registry" --version "$2" > /dev/null; }
publish web v2.3.0 linux/amd64,linux/arm64
publish migrate v1.0.0 linux/amd64
publish migrate v1.1.0 linux/amd64
publish migrate v1.2.0 linux/amd64,linux/arm64
publish agent v0.9.0 linux/amd64
publish agent-arm64 v0.9.0 linux/arm64

viaduct audit stack --mirror "registry.example.com=$registry" --suggest "$@"
