import importlib
import inspect
import re
import sys
from pathlib import Path

PAGES = Path(__file__).parents[1] / "docs/reference"
MODULES = "tron_env", "tron_env.gamekit", "tron_agents", "tron_agents.kit", "tron_train"


def annotations(item):
    """Those of a function, or of a class's public fields, methods and properties."""
    item = getattr(item, "fget", item)
    found = [hint for name, hint in getattr(item, "__annotations__", {}).items() if name[0] != "_"]
    if inspect.isclass(item):
        for name in vars(item):
            if name[0] != "_":
                found += annotations(getattr(item, name))
    return found


def test_the_reference_lists_every_class_of_ours_in_a_public_signature():
    modules = [importlib.import_module(name) for name in MODULES]
    public = {name: getattr(module, name) for module in modules for name in module.__all__}
    text = "".join(page.read_text() for page in PAGES.glob("*.md"))
    listed = {*public, *re.findall(r"^::: \S+\.(\w+)$", text, re.MULTILINE)}
    ours = {
        value.__name__
        for name, module in list(sys.modules.items())
        if name.startswith(("tron_env.", "tron_agents.", "tron_train."))
        for value in vars(module).values()
        if inspect.isclass(value) and value.__module__ == name
    }
    named = set(re.findall(r"\w+", str([annotations(item) for item in public.values()])))
    assert "Rating" in named & ours
    assert named & ours <= listed
