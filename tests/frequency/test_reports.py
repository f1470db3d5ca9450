"""From the model to the tables and the page."""

import pytest

import barebench as package
from barebench.matrix import matrix_cells
from frequency.test_avx import PLANTED, SKYLAKE_X
from modelled import DUMPS


@pytest.mark.parametrize("values", [[], [7], [1, 2, 3], [0, 1, 5, 6, 7]])
def test_a_broken_matrix_has_no_cells(values):
    assert matrix_cells(values) == {}


def test_a_matrix_reaches_the_table_the_frame_and_the_page(barebench, table, tmp_path):
    (tmp_path / "plan.toml").write_text(
        '[[run]]\nexperiment = "core-latency"\nplacement = "cpus(4, 0, 2)"\n'
        'samples = 2\nduration = "1ms"\nrepeat = 1\n'
    )
    done = barebench("run", "plan.toml", "--on", f"model:{DUMPS / 'haswell-2s.txt'}", "-o", "out")
    assert done.status == 0, done.err
    cells = {
        (int(row["row"]), int(row["column"])): int(row["value"])
        for row in table("out", "matrices.csv")
    }
    assert (len(cells), cells[0, 2], cells[4, 0]) == (6, 161, 481)
    assert package.load(tmp_path / "out")["pair_ns"][0] == cells
    assert table("out")[0]["pair_ns"] == "see matrices.csv"
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert page.count(">161</text>") == 2


@pytest.mark.full
def test_the_avx_plan_has_a_point_for_every_published_figure(barebench, tmp_path):
    plants = "".join(f"plant {key} {value}\n" for key, value in PLANTED.items())
    (tmp_path / "dump.txt").write_text(SKYLAKE_X.read_text() + plants)
    settings = ["--set", "duration=1us", "--set", "repeat=1"]
    done = barebench("run", "avx", "--on", "model:dump.txt", "-o", "out", *settings)
    assert done.status == 0, done.err
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    published = page.partition("Beside the published figures")[2].partition("</table>")[0]
    assert published.count("Core i9-7940X") >= 15
    assert "not run" not in published
    assert "not measured" not in published
