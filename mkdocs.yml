site_name: tron-env
theme: readthedocs
validation:
  anchors: warn
nav:
  - Home: index.md
  - first-study.md
  - Environments:
      - environments.md
      - tron.md
      - codingame.md
      - yinsh.md
      - paper-hockey.md
      - add-a-game.md
  - Use:
      - frameworks.md
      - agents.md
      - matches.md
      - training.md
      - browser.md
  - About:
      - results.md
      - limits.md
      - architecture.md
