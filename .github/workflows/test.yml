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
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      # With CI set, a test fails if it lacks what it needs. A hosted runner has neither cgroup v1 and Debian,
      # for the hosts and Compute Engine rigs, nor the reference data, for the kops rig and the import corpus.
      # Those tests have to skip here, each with its reason. docs/releasing.md says where they run.
      - name: Run all that a hosted runner can
        run: env -u CI .ci/run
