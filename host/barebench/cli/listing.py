"""`barebench list`: everything that a plan can name, in brief or one name in full."""

import difflib
import textwrap
from pathlib import Path
from typing import Any

from barebench.errors import UsageError
from barebench.planning.catalog import built_in_catalog
from barebench.planning.plan_file import built_in_plans, read_toml
from barebench.terminal import console, say

Entries = dict[str, Any]

KEY_COLUMNS = 26
NAME_COLUMNS = 20
PIPED_COLUMNS = 100
# For each part of the listing: its heading, and what one of its entries is called.
PARTS = {
    "experiments": ("Experiments", "Experiment"),
    "locks": ("Locks", "Lock"),
    "waits": ("Waiting policies", "Waiting policy"),
    "plans": ("Built-in plans", "Built-in plan"),
    "plan_settings": ("Keys of the plan", "Key of the plan"),
    "run_settings": ("Keys of every run", "Key of every run"),
    "flags": ("Flags", "Flag"),
}
# A part only where the name asked for is a parameter: its declaration in each experiment.
PARAMS = "params"
# The kernel never sees these, and so does not describe them.
HOST_KEYS = {
    "sources": {"default": "", "help": "Your own locks and sections, in C or C++, to compile in"},
    "files": {"default": "", "help": "What a program finds in its working folder"},
    "rehearsal": {"default": "", "help": "A table of smaller values, for the model"},
}


def listing() -> dict[str, Entries]:
    catalog = built_in_catalog()
    plans = {
        name: {"title": read_toml(path, name).get("title", ""), "path": str(path)}
        for name, path in built_in_plans().items()
    }
    return {
        "experiments": catalog.experiments,
        "locks": catalog.locks,
        "waits": catalog.waits,
        "plans": plans,
        "plan_settings": catalog.plan_settings | HOST_KEYS,
        "run_settings": catalog.run_settings,
        "flags": catalog.flags,
    }


def _spelling(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def listing_of(name: str) -> dict[str, Entries]:
    """The listing with only the entries of that name, and the whole part of that name."""
    everything, wanted = listing(), _spelling(name)
    found = {
        part: {key: entry for key, entry in entries.items() if wanted in (part, _spelling(key))}
        for part, entries in everything.items()
    }
    experiments = everything["experiments"]
    if params := {n: e["params"][wanted] for n, e in experiments.items() if wanted in e["params"]}:
        found[PARAMS] = params
    if not any(found.values()):
        names = [key for part, entries in everything.items() for key in (part, *entries)]
        names += [key for experiment in experiments.values() for key in experiment["params"]]
        close = difflib.get_close_matches(wanted, names, n=1)
        cure = f"the nearest is `{close[0]}`" if close else "`barebench list` shows the names"
        raise UsageError(
            f"no experiment, lock, policy, plan, key or flag is named `{name}`; {cure}"
        )
    return found


def print_overview() -> None:
    for part, entries in listing().items():
        say(PARTS[part][0], "bold")
        if part in ("experiments", "plans"):
            for name, entry in entries.items():
                about = textwrap.shorten(_about(entry), _width() - NAME_COLUMNS, placeholder="...")
                say(f"  {name}".ljust(NAME_COLUMNS - 1) + f" {about}")
        else:
            _say_wrapped("  " + ", ".join(entries), 2)
    say("")
    say("`barebench list NAME` tells all about one of these; `list waits` about each policy.")


def print_named(name: str) -> None:
    found = listing_of(name)
    params = found.pop(PARAMS, {})
    for part, entries in found.items():
        heading, kind = PARTS[part]
        if part == _spelling(name):
            _print_entries(heading, entries)
            continue
        for key, entry in entries.items():
            say(f"{kind} {key}", "bold")
            _say_wrapped(f"  {_about(entry)}", 2)
            _print_details(entry)
    _print_param(_spelling(name), params)


def _print_param(name: str, by_experiment: Entries) -> None:
    """Once for all the experiments that declare it alike."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for experiment, entry in by_experiment.items():
        shown = tuple(str(entry.get(key)) for key in ("help", "default", "kind", "choices"))
        alike.setdefault(shown, []).append(experiment)
    for experiments in alike.values():
        entry = by_experiment[experiments[0]]
        say(f"Parameter {name}", "bold")
        _say_wrapped(f"  {_about(entry)}", 2)
        _say_wrapped(f"  Of: {', '.join(experiments)}", 4)
        _print_details(entry)


def _print_details(entry: Entries) -> None:
    for key in ("needs", "default", "kind"):
        if entry.get(key):
            _say_wrapped(f"  {key.capitalize()}: {entry[key]}", 4)
    if "choices" in entry:
        _say_wrapped(f"  Choices: {', '.join(entry['choices'])}", 4)
    if "fifo" in entry:
        say(f"  First come, first served: {'yes' if entry['fifo'] else 'no'}")
    if entry.get("ranked") is False:
        say("  It keeps a repeat out of every ranking.")
    say("")
    if entry.get("tunables"):
        experiments = built_in_catalog().experiments.values()
        params = {name: param for one in experiments for name, param in one["params"].items()}
        _print_entries("Tunables", {name: params[name] for name in entry["tunables"]})
    if "params" in entry:
        _print_entries("Parameters", entry["params"])
        _print_entries("Metrics", entry["metrics"])
    if "path" in entry:
        for line in Path(entry["path"]).read_text(encoding="utf-8").splitlines():
            say(f"  {line}".rstrip())
        say("")


def _about(entry: Entries) -> str:
    return str(entry.get("help") or entry.get("title") or "")


def _width() -> int:
    return max(console().width, 2 * KEY_COLUMNS) if console().is_terminal else PIPED_COLUMNS


def _say_wrapped(line: str, indent: int) -> None:
    say(textwrap.fill(line, _width(), subsequent_indent=" " * indent, break_on_hyphens=False))


def _print_entries(heading: str, entries: Entries) -> None:
    say(heading, "bold")
    for name, entry in entries.items():
        default = f" = {entry['default']}" if entry.get("default") else ""
        unit = f" ({entry['unit']})" if entry.get("unit") else ""
        choices = f" ({', '.join(entry['choices'])})" if entry.get("choices") else ""
        key = f"  {name}{default}{unit}".ljust(KEY_COLUMNS - 1)
        _say_wrapped(f"{key} {_about(entry)}{choices}", KEY_COLUMNS)
    say("")
