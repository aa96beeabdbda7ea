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

  # These rigs need root, so they share no cache with the other jobs.
  kubeadm:
    name: ${{ matrix.rig }}
    strategy:
      fail-fast: false
      matrix:
        rig: [hosts, gce, vm, sweep-hosts, sweep-gce]
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # One test creates its cluster with the playbooks of an earlier release.
          fetch-depth: 0
      - uses: ./.github/actions/tools
      - name: Prepare the kernel for several hosts
        run: |
          sudo modprobe --all br_netfilter overlay tun
          sudo sysctl fs.inotify.max_user_instances=1024
      # CI is set, so a test fails if the runner cannot run its rig.
      - run: sudo --preserve-env env "HOME=$HOME" "PATH=$PATH" .ci/run --slow --no-comparison ${{ matrix.rig }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: junit-${{ matrix.rig }}
          path: test-results/
