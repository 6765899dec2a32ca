site_name: triloop
site_description: The brain's learning circuits, written in Brian2 and run as generated C++
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
hooks: [docs/tools/hooks.py]
exclude_docs: tools/
validation:
  anchors: warn
nav:
  - Start: index.md
  - Tutorial: tutorial.md
  - Running a protocol: running.md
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
