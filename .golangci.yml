version: "2"
run:
  build-tags: [e2e]
  timeout: 20m
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    misspell:
      ignore-rules: [rela]
    staticcheck:
      dot-import-whitelist: [github.com/kubeneeds/kubeneeds/internal/testkit]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        text: dot-imports
      # Methods that implement a standard interface need no comment.
      - linters: [revive]
        text: exported method .*\.(Error|Unwrap|UnmarshalYAML|String) should have comment
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kubeneeds/kubeneeds]
