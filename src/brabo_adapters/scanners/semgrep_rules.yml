# A finding stops a commit, so these are only for what is nearly always a mistake.
# Imports are seldom among a change's lines, so the patterns use the usual names.
rules:
  - id: python-text-run-as-code
    message: Text that is not a constant is run as code.
    languages: [python]
    severity: ERROR
    patterns:
      - pattern-either:
          - pattern: eval($TEXT, ...)
          - pattern: exec($TEXT, ...)
      - pattern-either:
          - pattern: $RUN(f"...{$VALUE}...", ...)
          - patterns:
              - pattern: $RUN(...)
              - pattern-not: $RUN("...", ...)

  - id: python-shell-injection
    message: A shell command is built from values.
    languages: [python]
    severity: ERROR
    patterns:
      - pattern-either:
          - pattern: os.system($COMMAND)
          - pattern: os.popen($COMMAND, ...)
          - pattern: subprocess.$RUN($COMMAND, ..., shell=True, ...)
      - metavariable-pattern:
          metavariable: $COMMAND
          patterns:
            - pattern-either:
                - pattern: f"...{$VALUE}..."
                - pattern: '"..." % $VALUE'
                - pattern: '"...".format(...)'
                - pattern: '"..." + $VALUE'
            - pattern-not: '"..." + "..."'
      - metavariable-regex:
          metavariable: $COMMAND
          regex: (?s)(?!.*shlex\.(quote|join)\()

  - id: python-sql-injection
    message: A value is written into SQL instead of being bound.
    languages: [python]
    severity: ERROR
    patterns:
      - pattern-either:
          - pattern: $CURSOR.execute($QUERY, ...)
          - pattern: $CURSOR.execute(text($QUERY), ...)
      # A table's name cannot be bound, so only a value in quotes or after a comparison counts.
      - metavariable-regex:
          metavariable: $QUERY
          regex: (?is)f["'].*\b(select|insert|update|delete)\b.*([=<>]\s*'?|[\s(,]'%?)\{

  - id: python-unsafe-yaml
    message: This loader builds any Python object that the document names.
    languages: [python]
    severity: ERROR
    pattern-either:
      - pattern: yaml.unsafe_load(...)
      - pattern: yaml.load(..., Loader=yaml.Loader, ...)
      - pattern: yaml.load(..., Loader=yaml.UnsafeLoader, ...)

  - id: python-certificate-unchecked
    message: The server's certificate is not checked.
    languages: [python]
    severity: ERROR
    pattern-either:
      - pattern: requests.$CALL(..., verify=False, ...)
      - pattern: httpx.$CALL(..., verify=False, ...)
      - pattern: ssl._create_unverified_context(...)

  - id: javascript-text-run-as-code
    message: Text that is not a constant is run as code.
    languages: [javascript, typescript]
    severity: ERROR
    patterns:
      - pattern: eval($TEXT)
      - pattern-not: eval("...")

  - id: javascript-shell-injection
    message: A shell command is built from values.
    languages: [javascript, typescript]
    severity: ERROR
    pattern-either:
      - pattern: exec(`...${$VALUE}...`, ...)
      - pattern: execSync(`...${$VALUE}...`, ...)
      - pattern: child_process.exec(`...${$VALUE}...`, ...)
      - pattern: child_process.execSync(`...${$VALUE}...`, ...)

  - id: javascript-certificate-unchecked
    message: The server's certificate is not checked.
    languages: [javascript, typescript]
    severity: ERROR
    pattern-either:
      - pattern: "({..., rejectUnauthorized: false, ...})"
      - pattern: process.env.NODE_TLS_REJECT_UNAUTHORIZED = "0"

  - id: go-certificate-unchecked
    message: The server's certificate is not checked.
    languages: [go]
    severity: ERROR
    pattern: "tls.Config{..., InsecureSkipVerify: true, ...}"
