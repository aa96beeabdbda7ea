"""The benchmarks. docs/performance.md says how each is measured."""
