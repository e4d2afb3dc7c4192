"""Programs written against the release keep working. Optional additions are allowed."""

import importlib
import inspect
import json
from importlib.metadata import entry_points

import pytest

import tron_agents
import tron_env
from tests.release import interface
from tests.release.cases import recorded

SIGNATURES = recorded("signatures")
COMMANDS = recorded("commands")


def problems_of(thing, released):
    kind = thing if inspect.isclass(thing) else type(thing)
    problems = []
    if released["call"] is not None:
        problems += interface.breaks(released["call"], interface.describe(thing, True)["call"])
    declared = {name for base in kind.__mro__ for name in inspect.get_annotations(base)}
    for name, parameters in released["members"].items():
        if name not in {*dir(thing), *declared}:
            problems.append(f"{name} is gone")
        elif (current := interface.member(thing, name)) is None or parameters is None:
            if current != parameters:
                problems.append(f"{name} changed between a method and an attribute")
        else:
            problems += [f"{name}: {text}" for text in interface.breaks(parameters, current)]
    return problems


@pytest.mark.parametrize("path", SIGNATURES["exported"])
def test_an_exported_name_keeps_its_signatures(path):
    module, _, name = path.rpartition(".")
    assert name in importlib.import_module(module).__all__
    assert problems_of(interface.exported(path), SIGNATURES["exported"][path]) == []


def test_returned_objects_keep_their_signatures(tmp_path):
    objects = interface.returned_objects(tmp_path)
    problems = {k: problems_of(objects[k], was) for k, was in SIGNATURES["returned"].items()}
    assert {name: found for name, found in problems.items() if found} == {}


@pytest.mark.parametrize(
    ("changed", "compatible"),
    [
        (lambda a, b=1, new=0, *, other=0, c=2, **more: 0, True),
        (lambda renamed, b=1, *, c=2, **options: 0, False),
        (lambda a, new=0, b=1, *, c=2, **options: 0, False),
        (lambda a, b=9, *, c=2, **options: 0, False),
        (lambda a, *, b=1, c=2, **options: 0, False),
        (lambda a, b=1, **options: 0, False),
        (lambda a, b=1, *, c=2: 0, False),
        (lambda a, b=1, *, c=2, new, **options: 0, False),
    ],
)
def test_the_check_allows_only_optional_additions(changed, compatible):
    released = interface.parameters(lambda a, b=1, *, c=2, **options: 0)
    assert (interface.breaks(released, interface.parameters(changed)) == []) == compatible


def test_a_step_unpacks_to_seven_fields():
    env = tron_env.BatchEnv(2, map="room:7x7", seed=0, final_observation=True)
    env.reset()
    step = env.step([[0, 0], [0, 0]])
    names = "observation action_mask active reward terminated done final_observation"
    assert step._fields == tuple(names.split())
    for value, name in zip(step, step._fields, strict=True):
        assert value is getattr(step, name)


def test_every_spec_keeps_its_name_and_settings():
    listed = json.loads(interface.run_command("agents", "--json"))["agents"]
    current = {entry["name"]: entry for entry in listed}
    for entry in recorded("agents")["agents"]:
        assert entry.keys() <= current[entry["name"]].keys()
        assert set(entry["settings"]) <= set(current[entry["name"]]["settings"])


@pytest.mark.parametrize(
    ("heuristic", "weights"),
    [
        ("voronoi", "ours theirs"),
        ("floods", ""),
        ("chambers", "fillable hurried front cells links crowd"),
    ],
)
def test_a_heuristic_keeps_its_parameters(heuristic, weights):
    settings = "".join(f",{name}=1" for name in weights.split())
    for agent in ("greedy", "alphabeta"):
        tron_agents.make(f"{agent}:heuristic={heuristic}{settings}")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_keeps_its_arguments_and_flags(command):
    released, current = COMMANDS[command], interface.command_line(command)
    assert current["arguments"] == released["arguments"]
    assert {flag: current["flags"].get(flag) for flag in released["flags"]} == released["flags"]
    added = current["flags"].keys() - released["flags"].keys()
    assert not [flag for flag in added if current["flags"][flag]["required"]]


def test_the_console_script_loads():
    (point,) = entry_points(group="console_scripts", name="tron")
    assert callable(point.load())
