#!/usr/bin/env bash
# Turns the action's inputs into one call of viaduct. They arrive as variables, and are never printed.
# shellcheck disable=SC2153 # action.yml sets every INPUT_ variable
set -eo pipefail

refuse() { echo "::error::$1"; exit 2; }
[[ $INPUT_COMMAND =~ ^(build|publish|plan|audit|setup)$ ]] ||
	refuse "command must be build, publish, plan, audit or setup"
[[ $INPUT_PUSH =~ ^(true|false)$ && $INPUT_LOGIN =~ ^(true|false)$ ]] || refuse "push and login must be true or false"
[[ $INPUT_COMMAND != publish || -z $INPUT_TAGS$INPUT_LABELS$INPUT_PLATFORMS ]] ||
	refuse "tags, labels and platforms go on the build jobs, whose shards carry them to publish"
[[ $INPUT_COMMAND != audit || -z $INPUT_TAGS$INPUT_LABELS$INPUT_REGISTRY$INPUT_VERSION$INPUT_STORE$INPUT_PROFILE ]] ||
	refuse "audit takes only args, platforms and login"
[[ $INPUT_COMMAND =~ ^(build|plan)$ || -z $INPUT_GO_CACHE_FROM$INPUT_GO_CACHE_TO ]] ||
	refuse "only build and plan take a Go cache"
if [[ $INPUT_COMMAND == setup ]]; then
	given=$INPUT_ARGS$INPUT_REGISTRY$INPUT_VERSION$INPUT_STORE$INPUT_PROFILE$INPUT_PLATFORMS$INPUT_TAGS$INPUT_LABELS
	[[ -z $given$INPUT_FORGE_TOKEN && $INPUT_PUSH$INPUT_LOGIN == falsefalse ]] ||
		refuse "setup only installs Viaduct, and takes no other input"
	exit 0
fi

args=("$INPUT_COMMAND" --github)
flag() { if [[ -n $2 ]]; then args+=("--$1=$2"); fi; }
lower() { tr '[:upper:]' '[:lower:]' <<< "$1"; }
store() { if [[ $2 == oci://* ]]; then flag "$1" "$(lower "$2")"; else flag "$1" "$2"; fi; }
flag registry "$(lower "$INPUT_REGISTRY")"
flag version "$INPUT_VERSION"
store store "$INPUT_STORE"
store go-cache-to "$INPUT_GO_CACHE_TO"
while read -r from; do store go-cache-from "$from"; done <<< "$INPUT_GO_CACHE_FROM"
flag profile "$INPUT_PROFILE"
flag platform "$INPUT_PLATFORMS"
if [[ $INPUT_COMMAND =~ ^(build|plan)$ && $INPUT_PUSH == true ]]; then args+=(--push); fi
if [[ $INPUT_COMMAND == plan ]]; then args+=(--matrix); fi
while read -r tag; do flag extra-tag "${tag##*:}"; done <<< "$(tr , '\n' <<< "$INPUT_TAGS")"
while read -r label; do
	# Those hold the clock and the branch, which would give one version other digests in each run.
	if [[ ! $label =~ ^org\.opencontainers\.image\.(created|version)= ]]; then flag label "$label"; fi
done <<< "$INPUT_LABELS"
while read -r arg; do
	if [[ $arg =~ ^(--[a-z-]+)\ +(.*) ]]; then arg=${BASH_REMATCH[1]}=${BASH_REMATCH[2]}; fi
	if [[ -n $arg ]]; then args+=("$arg"); fi
done <<< "$INPUT_ARGS"

if [[ $INPUT_LOGIN == true ]]; then
	# The token of an enterprise's own GitHub is for that one's registry, and must not reach the public one.
	host=${GITHUB_SERVER_URL:-https://github.com}
	host=containers.${host#*://}
	if [[ $host == containers.github.com ]]; then host=ghcr.io; fi
	[[ -z $DOCKER_AUTH_CONFIG ]] || refuse "login would replace the job's DOCKER_AUTH_CONFIG; add $host to that instead"
	auth=$(printf '%s:%s' "$GITHUB_ACTOR" "$INPUT_TOKEN" | base64 | tr -d '\n')
	export DOCKER_AUTH_CONFIG="{\"auths\": {\"$host\": {\"auth\": \"$auth\"}}}"
fi
if [[ -n $INPUT_FORGE_TOKEN ]]; then
	export GITHUB_TOKEN=$INPUT_FORGE_TOKEN GITEA_TOKEN=$INPUT_FORGE_TOKEN # Viaduct takes the one for its forge
	export GITLAB_TOKEN=${GITLAB_TOKEN:-$INPUT_FORGE_TOKEN}
fi
unset INPUT_TOKEN INPUT_FORGE_TOKEN

home=$RUNNER_TEMP/viaduct
# In a "container:" job the checkout belongs to another user, and git then refuses it. Older versions of git take the
# exception only from a global config, so this step gets one that includes the user's own.
if [[ $(git rev-parse --git-dir 2>&1) == *safe.directory* ]]; then
	own=("${XDG_CONFIG_HOME:-$HOME/.config}/git/config" "$HOME/.gitconfig")
	if [[ -n $GIT_CONFIG_GLOBAL ]]; then own=("$GIT_CONFIG_GLOBAL"); fi
	rm -f "$home/gitconfig"
	for file in "${own[@]}"; do git config --file "$home/gitconfig" --add include.path "$file"; done
	find "$GITHUB_WORKSPACE" -name .git -prune -print0 | while IFS= read -r -d '' found; do
		git config --file "$home/gitconfig" --add safe.directory "$(cd "${found%/.git}" && pwd -P)"
	done
	export GIT_CONFIG_GLOBAL=$home/gitconfig
fi

# Without tags the version would be a bare hash, and .Git would differ from job to job.
if [[ $INPUT_COMMAND != audit && $(git rev-parse --is-shallow-repository 2> /dev/null) == true ]]; then
	if ! git fetch --quiet --unshallow --tags --force; then
		problem="git's tags could not be fetched; give actions/checkout 'fetch-depth: 0'"
		[[ -n $INPUT_VERSION ]] || refuse "$problem"
		echo "::warning::$problem"
	fi
fi
# An earlier step of the job may have filled the usual folders from GitHub's cache, which this step is not to trust.
if [[ $INPUT_CACHE != [Tt][Rr][Uu][Ee] && -e $home/used-github-cache ]]; then
	export GOCACHE=$home/uncached/build GOMODCACHE=$home/uncached/modules VIADUCT_CACHE=$home/uncached/cache
fi
export VIADUCT_CACHE=${VIADUCT_CACHE:-$home/cache}
# Git Bash would take a slash in a label or in the login for a path, and rewrite it for Windows.
export MSYS2_ARG_CONV_EXCL="--label=${MSYS2_ARG_CONV_EXCL:+;$MSYS2_ARG_CONV_EXCL}"
export MSYS2_ENV_CONV_EXCL="DOCKER_AUTH_CONFIG${MSYS2_ENV_CONV_EXCL:+;$MSYS2_ENV_CONV_EXCL}"
"$home/bin/viaduct" "${args[@]}"
