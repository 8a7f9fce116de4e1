name: Model

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # cmlang is not on PyPI. A package of that name there would be a stranger's, so only an address will do.
      - name: Install cmlang
        env:
          CMLANG_SOURCE: ${{ vars.CMLANG_SOURCE || FALLBACK }}
        run: |
          case "$CMLANG_SOURCE" in
            git+https://* | https://*) python -m pip install "$CMLANG_SOURCE" ;;
            *)
              echo "::error::Set the repository variable CMLANG_SOURCE to git+https://HOST/OWNER/REPO@COMMIT. See README.md."
              exit 1
              ;;
          esac
      - run: cm fmt --check .
      - run: cm test .
