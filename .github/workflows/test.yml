name: Test

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - uses: ./.github/actions/cache
      # GitHub's runners have no ../shared, and the kubeadm rigs run every night, as root. CI is set, so any test
      # that is selected here and cannot run fails.
      - name: Run all but the kubeadm rigs and the comparisons
        run: .ci/run --no-comparison rust aws kops ansible acceptance
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: junit-${{ matrix.runner }}
          path: test-results/
