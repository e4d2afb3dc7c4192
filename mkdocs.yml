site_name: tron-env
theme: readthedocs
exclude_docs: "*.py"
validation:
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, train]
          options:
            show_root_heading: true
            show_source: false
            show_bases: false
            show_if_no_docstring: false
            separate_signature: true
            show_signature_annotations: true
            merge_init_into_class: true
            members_order: source
            filters: public
nav:
  - Home: index.md
  - first-study.md
  - Environments:
      - environments.md
      - tron.md
      - yinsh.md
      - paper-hockey.md
      - states.md
      - add-a-game.md
  - Use:
      - frameworks.md
      - agents.md
      - matches.md
      - exploitability.md
      - training.md
      - recipes.md
      - own-algorithm.md
      - sweeps.md
      - benchmark.md
      - alphazero.md
      - networks.md
      - browser.md
  - Reference:
      - reference/tron_env.md
      - reference/tron_agents.md
      - reference/tron_train.md
      - reference/frameworks.md
      - reference/kits.md
  - About:
      - results.md
      - limits.md
      - formats.md
      - architecture.md
