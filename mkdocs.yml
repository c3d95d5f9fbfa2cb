site_name: transbound-tables
site_description: Bounds on a model's error over N examples, from the labels of m
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/

# The site asks no other host for anything: no web fonts, no CDN, no repository statistics.
theme:
  name: material
  font: false
  palette:
    - media: "(prefers-color-scheme)"
      primary: black
      accent: indigo
      toggle: {icon: material/weather-sunny, name: Switch to light mode}
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: black
      accent: indigo
      toggle: {icon: material/weather-night, name: Switch to dark mode}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: black
      accent: indigo
      toggle: {icon: material/brightness-auto, name: Follow the system}
  features:
    - content.code.copy
    - navigation.expand
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - search.highlight
extra_css: [_site/style.css]
extra_javascript: [_site/scrolling.js]
extra:
  generator: false

nav:
  - Start: index.md
  - Guide:
      - The table:
          - guide/table.md
          - guide/which-bound.md
          - guide/csv.md
          - Regenerate it:
              - operations/build.md
              - operations/cluster.md
              - operations/verify.md
              - operations/publish.md
          - guide/cite.md
      - The questions:
          - How wrong is it?:
              - guide/pool.md
              - guide/labelling.md
          - guide/compare.md
          - guide/scores.md
          - guide/strata.md
          - guide/report.md
          - Training:
              - guide/ensembles.md
              - guide/training.md
  - Reference:
      - reference/api.md
      - reference/commands.md
      - reference/limits.md
      - reference/glossary.md
      - Bounds in detail:
          - reference/bounds.md
          - reference/planning.md
          - reference/paper.md
          - reference/sampling.md
          - reference/plots.md
      - Formats:
          - reference/classifier-certificate.md
          - reference/gibbs-certificate.md
          - reference/vote-certificate.md
          - reference/csv.md
          - reference/table-format.md
      - Measurements:
          - reference/pools.md
          - reference/models.md
          - reference/experiments.md
          - reference/speed.md
  - Proofs:
      - proofs/index.md
      - A fixed classifier:
          - proofs/exact.md
          - proofs/classifier.md
          - proofs/betting.md
          - proofs/strata.md
          - proofs/uniformity.md
      - Posteriors and votes:
          - proofs/mixture.md
          - proofs/draws.md
          - proofs/votes.md
          - proofs/forest.md
      - Theorem 5 and its table:
          - proofs/tools.md
          - proofs/dstar.md
          - proofs/kl.md
          - proofs/kl-panels.md
          - proofs/table.md
          - proofs/inversion.md
          - proofs/compiled.md
          - proofs/planning.md
          - proofs/paper-bounds.md
          - proofs/convex.md
          - proofs/oracle.md
  - Project:
      - CHANGELOG.md
      - CONTRIBUTING.md
      - architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks:
  - docs/_site/repository.py
  - docs/_site/reference.py
  - docs/_site/formulas.py
  - docs/_site/pictures.py
  - docs/_site/copying.py
  - docs/_site/search.py

plugins:
  - search:
      separator: '[\s\-,:!=\[\]()"`/]+|\.(?!\d)'
  - mkdocstrings:
      handlers:
        python:
          paths: [., generator]
          options:
            extensions: [docs/_site/docstrings.py]
            docstring_style: numpy
            docstring_options:
              warnings: false
            docstring_section_style: list
            heading_level: 3
            members_order: source
            filters: ["!^_"]
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_overloads: false
            separate_signature: true
            line_length: 88

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.arithmatex:
      generic: true
      inline_syntax: [dollar]
      block_syntax: [dollar]
  - toc:
      permalink: true
      toc_depth: 3
      # The anchors that a repository's own viewer makes, so that one link serves both.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
