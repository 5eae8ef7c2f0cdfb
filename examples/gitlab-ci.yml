# A .gitlab-ci.yml that releases the default branch and each tag to the project's own registry.
# For a release page, put this into build.yaml: forge: {url: "{{.Env.CI_PROJECT_URL}}", kind: gitlab}
release:
  image: golang:1.26
  rules:
    - if: $CI_COMMIT_TAG || $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: viaduct-$CI_COMMIT_SHA # a commit and its tag start a pipeline each
  variables:
    GIT_DEPTH: "0" # the version comes from git's tags
  before_script:
    - go install github.com/viaduct-build/viaduct/cmd/viaduct@latest
  script:
    - auth=$(printf '%s:%s' "$CI_REGISTRY_USER" "$CI_REGISTRY_PASSWORD" | base64 | tr -d '\n')
    - |
      export DOCKER_AUTH_CONFIG="{\"auths\": {\"$CI_REGISTRY\": {\"auth\": \"$auth\"}}}"
    - viaduct build --push --registry "$CI_REGISTRY_IMAGE" --store "oci://$CI_REGISTRY_IMAGE/releases"
