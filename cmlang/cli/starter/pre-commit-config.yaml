repos:
  - repo: local
    hooks:
      - id: cm-fmt
        name: cm fmt
        entry: cm fmt --check
        language: system
        files: \.cm$
      # A changed table or included file can break any model, so all are tested.
      - id: cm-test
        name: cm test
        entry: cm test .
        language: system
        pass_filenames: false
        always_run: true
