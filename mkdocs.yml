site_name: triloop
site_description: The brain's learning circuits, written in Brian2 and run as generated C++
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.typing]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warnings: false}
            filters: ["!^_"]
            inherited_members: true
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
hooks: [docs/tools/hooks.py]
exclude_docs: tools/
validation:
  anchors: warn
nav:
  - Start: index.md
  - Tutorial: tutorial.md
  - Running a protocol: running.md
  - experiments.md
  - Circuits:
      - acdc.md
      - rhythms.md
      - striatum.md
      - action.md
      - cerebellum.md
      - networks.md
      - coupling.md
  - tables.md
  - changes.md
  - adapting.md
  - sweeps.md
  - results.md
  - report.md
  - deviations.md
  - device.md
  - engines.md
  - speed.md
  - Python reference: reference.md
  - contributing.md
  - changelog.md
