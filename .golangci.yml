version: "2"
run:
  build-tags: [integration]
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, errorlint, forbidigo, gocritic, lll, misspell, nilerr, noctx, nolintlint, predeclared, revive, unconvert, usestdlibvars]
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^registry\.(Put|PutArtifact|\w+\.(PutManifest|SetEntries|Erase|Untag|RemoveTag|Delete))$
          msg: only the package publish writes or removes a tag, and it writes one only for a gate.Passed
        - pattern: ^store\.\w+\.(Put|Swap|Copy|Delete|Drop)$
          msg: only the package publish writes or deletes a name in a store
        - pattern: ^bucket\.Bucket\.(Put|Copy|Delete)$
          msg: only the package store writes to a bucket
        - pattern: ^gitrepo\.Clone\.Push$
          msg: only the package publish commits to a git repository
        - pattern: ^forge\.Client\.(Open|Put|Publish|MarkPrerelease)$
          msg: only the package publish writes a release page
    lll:
      line-length: 120
      tab-width: 4
    staticcheck:
      dot-import-whitelist: [github.com/viaduct-build/viaduct/internal/test/testenv]
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments: [{allowed-packages: [github.com/viaduct-build/viaduct/internal/test/testenv]}]
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: ^internal/(release/publish|oci/registry|store|forge)/|_test\.go$
      - linters: [forbidigo] # a sweep takes names away, and gives none
        path: ^internal/release/dist/sweep\.go$
        text: SetEntries
      - linters: [forbidigo] # these write what no consumer looks for: staged files, shards, and a gate's papers
        path: ^internal/release/(staging/files|shard/stored|dist/dist|gate/commands|gate/attach)\.go$
        text: \.Put\b.*in a store
      - linters: [forbidigo] # the note of a command's result lies among the staged files
        path: ^internal/release/staging/results\.go$
        text: \.Swap\b.*in a store
      - linters: [forbidigo] # dist/ is plain output, from which each build deletes the last one's files
        path: ^internal/release/dist/
        text: \.Delete
      - linters: [forbidigo] # packs are no part of a release
        path: ^internal/compile/gocache/
        text: \.(Put|Delete|Drop)\b.*in a store
      - linters: [lll] # a struct tag cannot be wrapped
        source: '`key:".*`$'
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
