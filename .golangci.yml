version: "2"

linters:
  default: standard
  enable:
  - bodyclose
  - containedctx
  - copyloopvar
  - durationcheck
  - errname
  - errorlint
  - forcetypeassert
  - gochecknoglobals
  - gochecknoinits
  - gocritic
  - intrange
  - loggercheck
  - misspell
  - modernize
  - nilnil
  - nolintlint
  - reassign
  - revive
  - unconvert
  - unparam
  - usestdlibvars
  - usetesting
  - wastedassign
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    reassign:
      patterns: ['.*'] # By default it guards only errors.
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
    # A scenario reads better when it names its cluster, even if all of them name the same.
    - {path: _test\.go, linters: [unparam]}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [runhub.dev/runhub]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
