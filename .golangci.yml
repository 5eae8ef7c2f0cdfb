version: "2"
run:
  build-tags: [integration]
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nilerr, noctx, nolintlint, predeclared, revive, unconvert, usestdlibvars]
  settings:
    staticcheck:
      dot-import-whitelist: [github.com/viaduct-build/viaduct/internal/testenv]
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments: [{allowed-packages: [github.com/viaduct-build/viaduct/internal/testenv]}]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
