site_name: glimt
site_description: GPU computer vision for Python, with nothing to build
strict: true
use_directory_urls: false # so that site/index.html opens with no server
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/api_pages.py]
watch: [src]
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.tabs]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: teal}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal}
extra_css: [style.css]

markdown_extensions:
  - md_in_html
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            filters: ["!^_", "^__call__$"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - index.md
      - install.md
      - Gallery: gallery.md
      - Coming from other libraries: names.md
  - Tutorials:
      - Photos to a scene: photos.md
      - A depth camera to a mesh: scanning.md
      - Video to a network: network.md
      - A panorama and a steady clip: panorama.md
      - Cleaning up a page: pages.md
      - Counting and measuring coins: coins.md
  - Guides:
      - Devices and arrays: devices.md
      - Images:
          - Image files: images.md
          - Filters: filters.md
          - Nonlinear filters: nonlinear.md
          - Morphology: morphology.md
          - Masks: masks.md
          - Resampling: resampling.md
          - YUV: yuv.md
          - Video: video.md
      - Photos in 3-D:
          - SIFT: sift.md
          - Matching: matching.md
          - Geometry: geometry.md
          - Bundle adjustment: bundle.md
          - glimt reconstruct: reconstruct.md
          - COLMAP databases: colmap.md
          - Clusters: cluster.md
      - Depth and points:
          - RGB-D recordings: recordings.md
          - RGB-D tracking: tracking.md
          - Fusion and meshes: fusion.md
          - Neighbours and ICP: neighbors.md
          - Point cloud files: clouds.md
  - Reference:
      - Commands: commands.md
      - Limits: limits.md
      - Performance: performance.md
  - API: [] # docs/api_pages.py fills this in
  - Contributing:
      - Architecture: architecture.md
      - Writing a kernel: kernels.md
      - Development: development.md
