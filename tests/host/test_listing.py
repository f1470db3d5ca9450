"""`barebench list`, in brief and for one name."""

import json
from functools import cache

import pytest

from barebench.cli.listing import listing, listing_of


def test_the_overview_is_short_and_names_everything(barebench):
    listed, out = json.loads(barebench("list", "--json").out), barebench("list").out
    assert len(out.splitlines()) <= 80
    assert max(map(len, out.splitlines())) <= 100
    assert {name for part in listed.values() for name in part} <= set(out.replace(",", "").split())


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("barriers", ["Experiment barriers", "threads = ", "ops_per_s (ops/s)"]),
        (" Ticket_Backoff", ["Lock ticket-backoff", "First come, first served: yes"]),
        ("cna", ["Lock cna", "Tunables\n  flush_every = 65536"]),
        ("spin-park", ["park_after = 10us", "park_tries = "]),
        ("mwait", ["Waiting policy mwait"]),
        ("demo", ["Built-in plan demo", "[[run]]"]),
        ("locks", ["Experiment locks", "Built-in plan locks", "\n  mcs  "]),
        ("repeat", ["Key of every run repeat", "Default: 7"]),
        ("interrupt-break", ["Parameter interrupt_break", "Default: off", "Choices: off, on"]),
        ("wait", ["Default: pause", "Of: program\n  Default: spin-park"]),
        ("batch_limit", ["Parameter batch_limit", "Default: 64"]),
        ("unused", ["Flag unused", "out of every ranking"]),
    ],
)
def test_one_name_is_shown_in_full(barebench, name, words):
    done = barebench("list", name)
    assert done.status == 0
    assert [word for word in words if word not in done.out] == []
    assert "Experiment noise" not in done.out


def test_one_name_as_json_has_the_same_keys(barebench):
    everything, one = (json.loads(barebench("list", *name, "--json").out) for name in ([], ["mcs"]))
    assert one == {part: {} for part in everything} | {"locks": {"mcs": everything["locks"]["mcs"]}}


def test_every_parameter_can_be_asked_for():
    named = cache(listing_of)
    for experiment, entry in listing()["experiments"].items():
        for name, param in entry["params"].items():
            assert named(name)["params"][experiment] == param


def test_an_unknown_name_is_refused_with_the_nearest(barebench):
    done = barebench("list", "bariers")
    assert (done.status, done.out) == (2, "")
    assert "the nearest is `barriers`" in " ".join(done.err.split())
