name: Viaduct
description: Build multi-architecture images from build.yaml, publish them all or not at all, or audit a deployment.
branding: {icon: layers, color: blue}

inputs:
  command:
    description: build, publish, plan or audit, or setup to install Viaduct and no more.
    default: build
  args:
    description: Further arguments, one a line. They are components for build, dist folders for publish, inputs for audit, or any flag.
  working-directory:
    description: Where to run.
    default: .
  push:
    description: Whether build publishes, and whether plan plans for that.
    default: "false"
  registry:
    description: Images go to <registry>/<name>. It is put in lower case. The default is the config's.
  version:
    description: The release's version. The default comes from git's tags.
  store:
    description: Where records and markers go. An oci:// store is put in lower case. The default is the config's.
  profile:
    description: A profile of build.yaml.
  platforms:
    description: The platforms to build or audit, separated by commas.
  tags:
    description: Further tags, one a line, as docker/metadata-action gives them. Only the part after the colon counts.
  labels:
    description: Labels for every image, one NAME=value a line, as docker/metadata-action gives them.
  login:
    description: Whether to log in to ghcr.io, or an enterprise's own registry, with the token.
    default: "false"
  token:
    description: >-
      The token for that. Viaduct sends it to that registry alone, and writes it to no file. cosign and your gates
      inherit the login.
    default: ${{ github.token }}
  forge-token:
    description: >-
      The token for the release page, such as the job's own with contents set to write. The default is the step's
      GITHUB_TOKEN, GITLAB_TOKEN or GITEA_TOKEN.
  go-cache-from:
    description: Stores to take compiled Go packages from, one a line. Whoever can write them chooses your code.
  go-cache-to:
    description: A store to take them from and to write, in any build that succeeds. Leave it empty for pull requests.
  cache:
    description: Whether to use GitHub's cache, for the build's caches and for a Viaduct that is built from source. Whoever can write GitHub's cache chooses your code.
    default: "true"

outputs:
  version:
    description: The release's version.
    value: ${{ steps.run.outputs.version }}
  references:
    description: A JSON object with each component's repo:tag@digest.
    value: ${{ steps.run.outputs.references }}
  record:
    description: The path of release.json.
    value: ${{ steps.run.outputs.record }}
  marker-moved:
    description: true if this run published and moved a marker.
    value: ${{ steps.run.outputs.marker-moved }}
  page-url:
    description: The address of the release page, if this run published one.
    value: ${{ steps.run.outputs.page-url }}
  charts:
    description: A JSON object with each chart's repo:tag@digest.
    value: ${{ steps.run.outputs.charts }}
  artifacts:
    description: A JSON object with each artifact's repo:tag@digest.
    value: ${{ steps.run.outputs.artifacts }}
  matrix:
    description: For plan, a job matrix with platform, slug, runner and go.
    value: ${{ steps.run.outputs.matrix }}

# Inputs reach the scripts through env alone, and are never printed.
runs:
  using: composite
  steps:
    - id: download
      shell: bash
      env:
        # Only in "env", and before any other action has run, do these name this action.
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INPUT_CACHE: ${{ inputs.cache }}
      run: bash "$GITHUB_ACTION_PATH/action/download.sh"

    - if: inputs.cache == 'true' && steps.download.outputs.source != ''
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/viaduct/bin
        key: viaduct-bin-${{ runner.os }}-${{ runner.arch }}-${{ steps.download.outputs.source }}

    - id: install
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"

    - if: inputs.cache == 'true' && inputs.command == 'build'
      uses: actions/cache@v4
      with:
        path: |
          ${{ steps.install.outputs.build }}
          ${{ steps.install.outputs.modules }}
          ${{ runner.temp }}/viaduct/cache
        key: viaduct-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ strategy.job-index }}-${{ github.sha }}
        restore-keys: viaduct-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ strategy.job-index }}-

    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_PUSH: ${{ inputs.push }}
        INPUT_REGISTRY: ${{ inputs.registry }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_STORE: ${{ inputs.store }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_PLATFORMS: ${{ inputs.platforms }}
        INPUT_TAGS: ${{ inputs.tags }}
        INPUT_LABELS: ${{ inputs.labels }}
        INPUT_GO_CACHE_FROM: ${{ inputs.go-cache-from }}
        INPUT_GO_CACHE_TO: ${{ inputs.go-cache-to }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_LOGIN: ${{ inputs.login }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_FORGE_TOKEN: ${{ inputs.forge-token }}
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
