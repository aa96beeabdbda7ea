name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Each job runs one rig's default and slow tests, or one platform's sweep. No runner has ../shared, so none runs
# the comparisons.
jobs:
  emulated:
    name: ${{ matrix.rig }}
    strategy:
      fail-fast: false
      matrix:
        rig: [aws, kops, sweep-eks, sweep-kops]
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - uses: ./.github/actions/cache
      - run: .ci/run --slow --no-comparison ${{ matrix.rig }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: junit-${{ matrix.rig }}
          path: test-results/

  # These rigs need root on Debian with cgroup v1, and GitHub's runners have Ubuntu with cgroup v2. Until the
  # repository variable KUBEADM_RUNNER names a self-hosted runner, these jobs fail: the tests did not run.
  kubeadm:
    name: ${{ matrix.rig }}
    strategy:
      fail-fast: false
      matrix:
        rig: [hosts, gce, sweep-hosts, sweep-gce]
    runs-on: ${{ vars.KUBEADM_RUNNER || 'ubuntu-24.04' }}
    timeout-minutes: 240
    steps:
      - name: Require a self-hosted runner
        if: ${{ !vars.KUBEADM_RUNNER }}
        run: |
          echo "::error::No test ran. This rig needs Debian with cgroup v1: set KUBEADM_RUNNER (see docs/contributing/releasing.md)."
          exit 1
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # One test creates its cluster with the playbooks of an earlier release.
          fetch-depth: 0
      # CI is set, so a test fails if the runner cannot run its rig.
      - run: .ci/run --slow --no-comparison ${{ matrix.rig }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: junit-${{ matrix.rig }}
          path: test-results/
