"""Prints recipes.md from the config: `python docs/recipe_keys.py > docs/recipes.md`."""

import ast
import inspect
import itertools
import json
from typing import get_args

from pydantic import BaseModel

from tron_train._config.defaults import by_game
from tron_train._config.methods import METHODS, OWN, OWN_LOOP

INTRODUCTION = """# Recipe keys

These are all the keys of a [training](training.md) recipe. One that the recipe's methods do not
read, or that its other settings leave without effect, is an error. A path may begin with `~`, and a
whole number may be written as `1e6`. "PPO" is `ppo`, `league` and
[your own](own-algorithm.md) method.
"""
PARTS = {"inputs": "the network", "treestrap inputs": "`treestrap`'s network", "ppo": "PPO"}
TRAINED = {name: model for name, model in METHODS.items() if name != OWN_LOOP}


def docstrings(model):
    """The string under each field, by the field's name."""
    found = {}
    for base in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        for field, text in itertools.pairwise(ast.parse(inspect.getsource(base)).body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[field.target.id] = text.value.value
    return found


def keys(model, table=""):
    """The table, name, default and meaning of each."""
    for name, field in model.model_fields.items():
        kinds = field.annotation, *get_args(field.annotation)
        inner = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]
        if inner:
            yield from keys(inner[0], name)
        else:
            default = "" if field.default is None or field.is_required() else field.default
            yield table, name, default, docstrings(model)[name]


def methods_text(names):
    if len(names) == len(TRAINED):
        return "all"
    if len(names) >= len(TRAINED) - 2:
        return "not " + ", ".join(f"`{name}`" for name in TRAINED if name not in names)
    ppo = ["ppo", "league", OWN]
    if names[:3] == ppo:
        return ", ".join(["PPO", *(f"`{name}`" for name in names[3:])])
    return ", ".join("your own" if name == OWN else f"`{name}`" for name in names)


def print_defaults():
    print("\n## Defaults by game\n")
    print(
        "These take the place of the defaults above. [Training](training.md#defaults) says when.\n"
    )
    print("| Game | For | Defaults |\n|---|---|---|")
    for game, parts in by_game().items():
        for part, tables in parts.items():
            values = [
                f"`{table}.{key} = {json.dumps(value)}`"
                for table, keys in tables.items()
                for key, value in keys.items()
            ]
            print(f"| {game} | {PARTS.get(part, f'`{part}`')} | {', '.join(values)} |")


def main():
    tables = {}
    for method, model in TRAINED.items():
        for table, name, default, meaning in keys(model):
            tables.setdefault(table, {}).setdefault(name, (default, meaning, []))[2].append(method)
    print(INTRODUCTION, end="")
    for table, rows in tables.items():
        print(f"\n## {f'`[{table}]`' if table else 'At the top'}\n")
        print("| Key | Default | Methods | Meaning |\n|---|---|---|---|")
        for name, (default, meaning, methods) in rows.items():
            shown = "" if default == "" else f"`{json.dumps(default).replace(':', ' =')}`"
            shown = f'`"{default}"`' if isinstance(default, str) and default else shown
            print(f"| `{name}` | {shown} | {methods_text(methods)} | {meaning} |")
    print_defaults()


if __name__ == "__main__":
    main()
