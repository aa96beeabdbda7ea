# The manual's site. scripts/site builds it.
site_name: terrakeel
site_description: Turns one short spec into plain Terraform for a Kubernetes cluster
site_dir: target/site
strict: true

hooks: [docs/site_hooks.py]
exclude_docs: |
  /site_hooks.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  # The site loads nothing from other servers.
  font: false
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - search.highlight
    - search.suggest
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey

plugins:
  - search

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - sane_lists
  - toc:
      permalink: true
      # The same anchors as on GitHub, so that one link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Home: index.md
  - Getting started:
      - getting-started/install.md
      - getting-started/try-it.md
      - getting-started/first-eks-cluster.md
      - getting-started/first-kubeadm-cluster.md
      - getting-started/comparison.md
  - Guides:
      - EKS:
          - guides/eks.md
          - guides/eks-networking.md
          - guides/eks-pools.md
          - guides/eks-compute.md
          - guides/eks-access.md
      - Other platforms:
          - guides/kops.md
          - guides/kubeadm.md
          - guides/gce.md
          - guides/kubeadm-security.md
          - guides/kubeadm-access.md
      - Configuration:
          - guides/addons.md
          - guides/private-clusters.md
          - guides/environments.md
      - Operations:
          - guides/health.md
          - guides/upgrades.md
          - guides/nodes.md
          - guides/backup.md
          - guides/certificates.md
          - guides/patching.md
          - guides/diagnose.md
          - guides/deleting.md
      - Reviewing changes:
          - guides/ci.md
          - guides/company.md
          - guides/modules.md
          - guides/deployer.md
          - guides/cost.md
          - guides/audit.md
      - Migration:
          - guides/from-eksctl.md
          - guides/from-kops.md
          - guides/import.md
  - Concepts:
      - How up works: concepts/how-up-works.md
      - concepts/output-directory.md
      - concepts/state.md
      - concepts/impact.md
      - concepts/safety-checks.md
      - concepts/glossary.md
  - troubleshooting.md
  - Reference:
      - reference/cli.md
      - reference/spec.md
      - reference/diagnostics.md
      - reference/json.md
      - reference/environment.md
      - reference/versions.md
      - reference/unsupported.md
      - reference/cis-benchmark.md
      - reference/limits.md
      - reference/performance.md
      - reference/compatibility.md
      - repository/CHANGELOG.md
  - Project:
      - Overview and status: repository/README.md
      - repository/SECURITY.md
      - repository/CONTRIBUTING.md
      - contributing/architecture.md
      - Testing:
          - contributing/testing.md
          - contributing/testing-aws.md
          - contributing/testing-kops.md
          - contributing/testing-hosts.md
          - contributing/testing-gce.md
          - contributing/acceptance.md
      - contributing/releasing.md
