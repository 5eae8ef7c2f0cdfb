#!/usr/bin/env bash
# At a released ref, fetches that release's bundle for this runner.
# Otherwise it sets the output "source", which is the cache key of a build from source.
set -euo pipefail

home=$RUNNER_TEMP/viaduct
release=${GITHUB_SERVER_URL:-}/$ACTION_REPOSITORY/releases/download/$ACTION_REF

bundle_name() {
	local os arch extension=tar.gz
	case ${RUNNER_OS:-} in
	Linux) os=linux ;;
	macOS) os=darwin ;;
	Windows) os=windows extension=zip ;;
	*) return 1 ;;
	esac
	case ${RUNNER_ARCH:-} in
	X64) arch=amd64 ;;
	ARM64) arch=arm64 ;;
	ARM) arch=armv7 ;;
	*) return 1 ;;
	esac
	echo "viaduct_${ACTION_REF}_${os}_$arch.$extension"
}

fetch() {
	curl --fail --silent --location --retry 3 --connect-timeout 20 --max-time 300 --output "$work/$1" "$release/$1"
}

sha256() {
	if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# Fails where there is no bundle to be had. One with a wrong hash ends the job.
download() {
	local bundle wanted
	bundle=$(bundle_name) || return 1
	fetch SHA256SUMS || return 1
	wanted=$(awk -v name="$bundle" '$2 == name { print $1 }' "$work/SHA256SUMS")
	[[ -n $wanted ]] || return 1
	fetch "$bundle" || return 1
	if [[ $(sha256 <"$work/$bundle") != "$wanted" ]]; then
		echo "::error::$bundle does not have the SHA-256 that its release lists"
		exit 1
	fi
	mkdir -p "$home/bin"
	case $bundle in
	*.zip) unzip -qo "$work/$bundle" viaduct.exe -d "$home/bin" ;;
	*) tar -xzf "$work/$bundle" -C "$home/bin" viaduct ;;
	esac || exit 1
	echo "Downloaded $bundle"
}

# As in action.yml's conditions, case does not matter, and any other value is false.
cache=false
if [[ $INPUT_CACHE == [Tt][Rr][Uu][Ee] ]]; then cache=true; fi

# An earlier step of the job may have used the action at another ref, or taken its binary from GitHub's cache.
action="$ACTION_REPOSITORY@$ACTION_REF cache=$cache"
if [[ -e $home/action && $(<"$home/action") != "$action" ]]; then
	rm -rf "${home:?}/bin"
fi
mkdir -p "$home"
echo "$action" >"$home/action"
if [[ $cache == true ]]; then echo >"$home/used-github-cache"; fi

if [[ $ACTION_REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]]; then
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	download && exit
	echo "::notice::Viaduct $ACTION_REF has no bundle to be had for this runner, so it is built from source"
fi

cd "$GITHUB_ACTION_PATH"
source=$(
	find . -type f \( -name '*.go' -o -name 'go.*' -o -name '*.zip' -o -name '*.html' -o -name '*.tmpl' \) -print0 |
		LC_ALL=C sort -z | xargs -0 git hash-object -- | git hash-object --stdin
)
echo "source=$source" >>"$GITHUB_OUTPUT"
