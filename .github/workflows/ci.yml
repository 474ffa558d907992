name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    container: debian:12  # the oldest libraries that the project supports
    timeout-minutes: 90
    env:
      XDG_CACHE_HOME: /var/cache/ci  # ccache, and the files that have passed clang-tidy
    steps:
      - name: Install git, so that the checkout is a repository
        run: |
          apt-get update
          apt-get install -y --no-install-recommends git ca-certificates curl bzip2
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: ${{ env.XDG_CACHE_HOME }}
          key: ccache-${{ github.sha }}
          restore-keys: ccache-
      - run: .ci/run
