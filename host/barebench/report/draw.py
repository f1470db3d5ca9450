"""The kinds of chart. These functions know nothing of experiments."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from barebench.report.text import one_line
from barebench.stats.histogram import Histogram

# Okabe and Ito's palette for colour-blind readers, with Tol's wine for its faint yellow.
# Each colour has its own marker, for print in grey.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#882255")
MARKERS = "os^DvP*h"
GREY = "#b8b8b8"
DODGE_INCHES = 0.13
LOG_SPAN = 50  # values that span more than this factor get a logarithmic axis


@dataclass(frozen=True)
class Dot:
    """One value, with its 95% interval and the range of its repeats."""

    value: float
    interval: tuple[float, float] | None = None
    spread: tuple[float, float] | None = None
    flagged: bool = False
    disturbed: Sequence[float] = ()


@dataclass
class Series:
    label: str
    dots: dict[str, Dot] = field(default_factory=dict)  # by the value on the x axis
    faint: bool = False
    style: int | None = None  # gives a setting the same colour in every chart


@dataclass(frozen=True)
class Panel:
    label: str
    series: list[Series]
    relative: bool = False


def _short(label: str, width: int) -> str:
    return textwrap.fill(one_line(label), width, max_lines=2, placeholder="…")


def compact(value: float, digits: int = 3) -> str:
    for scale, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= scale:
            return f"{value / scale:.{digits}g}{prefix}"
    return f"{value:.{digits}g}"


def _tick(value: float, _position: object) -> str:
    return compact(value, 4)


def _logarithmic(axis: Axis, low: float, high: float) -> None:
    axis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5), numticks=8))
    axis.set_major_formatter(FuncFormatter(_tick))
    axis.set_minor_locator(NullLocator())


def _value_axis(axes: Axes, which: str, values: list[float], *, relative: bool = False) -> None:
    """From zero, so that heights compare; ratios are around 1; wide spans are logarithmic."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    values = [value for value in values if math.isfinite(value)] or [1]
    low, high = min(values), max(values)
    axes.grid(axis="x" if which == "x" else "y")
    if low > 0 and high > LOG_SPAN * low:
        axes.set(**{f"{which}scale": "log"})
        _logarithmic(axis, low, high)
        return
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(_tick))
    start, end = axis.get_view_interval()
    if relative:
        axes.set(**{f"{which}lim": (max(0, min(start, 0.95)), max(end, 1.05))})
    elif low >= 0:
        axes.set(**{f"{which}lim": (0, max(end, high * 1.06) if high else 1)})


def _legend(figure: Figure, handles: list[Any], labels: list[str]) -> None:
    if not labels:
        return
    labels = [_short(label, 52) for label in labels]
    columns = max(1, min(4, len(labels), 64 // (max(map(len, labels)) + 8)))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    lines = sum(label.count("\n") + 1 for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.115 * math.ceil(lines / columns) + 0.05)


def _styles(count: int) -> list[dict[str, Any]]:
    """More series than colours are steps of one parameter, and get a ramp."""
    ramp = matplotlib.colormaps["viridis"](np.linspace(0, 0.9, max(count, 1)))
    return [
        {"color": COLOURS[i] if count <= len(COLOURS) else ramp[i], "marker": MARKERS[i % 8]}
        for i in range(count)
    ]


def _draw_dots(
    axes: Axes, at: list[float], dots: list[Dot], style: dict[str, Any], *, upright: bool
) -> Any:
    def plot(places: Sequence[float], values: Sequence[float], **options: Any) -> Any:
        return axes.plot(*((places, values) if upright else (values, places)), **options)[0]

    placed = list(zip(at, dots, strict=True))
    for kind, width, alpha in (("spread", 0.5, 0.8), ("interval", 1.8, 0.45)):
        bars = [(place, getattr(dot, kind)) for place, dot in placed if getattr(dot, kind)]
        # One line, broken by NaN, is much quicker to draw than a line for each bar.
        places = [value for place, _ in bars for value in (place, place, math.nan)]
        ends = [value for _, bar in bars for value in (*bar, math.nan)]
        plot(places, ends, color=style["color"], lw=width, alpha=alpha, solid_capstyle="butt")
    line = plot(at, [dot.value for dot in dots], ls="-" if upright else "", **style)
    if flagged := [(place, dot.value) for place, dot in placed if dot.flagged]:
        plot(*zip(*flagged, strict=True), ls="", mfc="white", mew=0.8, ms=4, zorder=3, **style)
    if crosses := [(place, value) for place, dot in placed for value in dot.disturbed]:
        plot(*zip(*crosses, strict=True), ls="", marker="x", mew=0.6, color=style["color"])
    return line


def _label_categories(figure: Figure, axis: Axis, labels: Sequence[str], most: int) -> None:
    step = math.ceil(len(labels) / most)
    shown = [_short(label, 30) for label in labels[::step]]
    crowded = len(shown) * (max(map(len, shown)) + 1) > 44
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    options = slant if crowded and axis is axis.axes.xaxis else {}
    if options:
        figure.set_figheight(figure.get_figheight() + 0.03 * max(map(len, shown)))
    axis.set_ticks(range(0, len(labels), step), shown, **options)


def _x_positions(figure: Figure, axes: Axes, xs: list[str]) -> dict[str, float]:
    if not all(x.isdecimal() for x in xs):
        _label_categories(figure, axes.xaxis, xs, 14)
        return {x: index for index, x in enumerate(xs)}
    numbers = [int(x) for x in xs]
    if numbers[0] > 0 and numbers[-1] >= 16 * numbers[0] and numbers[-1] > 4 * len(numbers):
        axes.set_xscale("log", base=2)
        axes.minorticks_off()
        axes.xaxis.set_major_formatter(FuncFormatter(_tick))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(xs) <= 8:
        axes.set_xticks(numbers, xs)
    return dict(zip(xs, numbers, strict=True))


def lines(figure: Figure, x_label: str, xs: list[str], panels: list[Panel]) -> None:
    """Series over one parameter, in panels that share it and the legend."""
    figure.set_figheight(0.9 + 1.1 * len(panels))
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    position = _x_positions(figure, column[-1], xs)
    column[-1].set_xlabel(one_line(x_label))
    names = list(dict.fromkeys(s.label for panel in panels for s in panel.series if not s.faint))
    styles = dict(zip(names, _styles(len(names)), strict=True))
    for series in (series for panel in panels for series in panel.series):
        if series.style is not None:
            styles[series.label] = _styles(len(COLOURS))[series.style]
    handles = {}
    for axes, panel in zip(column, panels, strict=True):
        if panel.relative:
            axes.axhline(1, color="#555555", lw=0.7, ls="--")
        for series in panel.series:
            at = [position[x] for x in xs if x in series.dots]
            dots = [series.dots[x] for x in xs if x in series.dots]
            if series.faint:
                values = [dot.value for dot in dots]
                (handles["others"],) = axes.plot(at, values, color=GREY, lw=0.5, zorder=1)
            else:
                drawn = len(axes.lines)
                style = styles[series.label]
                handles[series.label] = _draw_dots(axes, at, dots, style, upright=True)
                # Series stand a little apart, so that one's bars do not hide another's.
                place = (names.index(series.label) - (len(names) - 1) / 2) / max(len(names), 6)
                aside = ScaledTranslation(DODGE_INCHES * place, 0, figure.dpi_scale_trans)
                for line in axes.lines[drawn:]:
                    line.set_transform(axes.transData + aside)
        values = [dot.value for series in panel.series for dot in series.dots.values()]
        _value_axis(axes, "y", values, relative=panel.relative)
        axes.set_ylabel(_short(panel.label, 32))
    # A figure in a paper has lost its caption, so the legend explains the special markers.
    shown = [d for panel in panels for s in panel.series if not s.faint for d in s.dots.values()]
    if any(dot.flagged for dot in shown):
        handles["flagged"] = Line2D([], [], ls="", marker="o", color="#555555", mfc="white")
    if any(dot.disturbed for dot in shown):
        handles["disturbed"] = Line2D([], [], ls="", marker="x", color="#555555")
    listed = [name for name in dict.fromkeys([*names, *handles]) if name]
    _legend(figure, [handles[name] for name in listed], listed)


def dot_rows(figure: Figure, rows: list[str], panel: Panel) -> None:
    """A row for each label, with a dot for each series."""
    tallest = max(_short(row, 30).count("\n") + 1 for row in rows)
    figure.set_figheight(0.65 + 0.115 * tallest * max(len(rows), 3))
    axes = figure.subplots()
    if panel.relative:
        axes.axvline(1, color="#555555", lw=0.7, ls="--")
    handles = []
    for series, style in zip(panel.series, _styles(len(panel.series)), strict=True):
        at: list[float] = [index for index, row in enumerate(rows) if row in series.dots]
        dots = [series.dots[row] for row in rows if row in series.dots]
        handles.append(_draw_dots(axes, at, dots, style, upright=False))
    values = [dot.value for series in panel.series for dot in series.dots.values()]
    _value_axis(axes, "x", values, relative=panel.relative)
    _label_categories(figure, axes.yaxis, rows, len(rows))
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=_short(panel.label, 36))
    axes.grid(axis="y", ls=":")
    if any(series.label for series in panel.series):
        _legend(figure, handles, [series.label for series in panel.series])


@dataclass(frozen=True)
class Grid:
    """The cells of a heat map. `shades` is NaN where nothing was measured."""

    rows: list[str]
    columns: list[str]
    shades: list[list[float]]
    texts: list[list[str]]
    row_label: str = ""
    flagged: Sequence[tuple[int, int]] = ()  # column and row


def heat_map(figure: Figure, grid: Grid, x_label: str, key: str, *, relative: bool) -> None:
    """With `relative`, the shades are ratios, and 1 is white."""
    shades = np.ma.masked_invalid(np.array(grid.shades, dtype=float))
    tallest = max(_short(row, 30).count("\n") + 1 for row in grid.rows)
    figure.set_figheight(1.25 + 0.125 * tallest * min(max(len(grid.rows), 3), 48))
    axes = figure.subplots()
    if relative:
        shades = np.ma.clip(shades, 0.25, 4)
        reach = max(float(shades.max()), 1 / float(shades.min()), 1.1)
        norm: Normalize = LogNorm(1 / reach, reach)
    else:
        norm = Normalize(min(0, float(shades.min())), float(shades.max()) or 1)
    colours = matplotlib.colormaps["PuOr" if relative else "viridis"].with_extremes(bad="#dddddd")
    edges = [np.arange(count + 1) - 0.5 for count in (len(grid.columns), len(grid.rows))]
    mesh = axes.pcolormesh(*edges, shades, cmap=colours, norm=norm, rasterized=shades.size > 2000)

    room = 52 - min(30, max(map(len, grid.rows)))
    if len(grid.rows) <= 48 and 4 * len(grid.columns) <= room:
        for (row, column), shade in np.ndenumerate(shades.filled(np.nan)):
            red, green, blue, _ = colours(norm(shade) if np.isfinite(shade) else np.nan)
            ink = "black" if 0.3 * red + 0.6 * green + 0.1 * blue > 0.5 else "white"
            words = grid.texts[row][column]
            options: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False}
            axes.text(column, row, words, color=ink, fontsize=5.2, **options)
    if grid.flagged:
        corners = np.array(grid.flagged).T + np.array([[0.36], [-0.25]])
        axes.plot(*corners, ls="", marker="o", ms=2.2, mew=0.4, mfc="white", color="black")
    _label_categories(figure, axes.xaxis, grid.columns, 14)
    _label_categories(figure, axes.yaxis, grid.rows, 48)
    axes.invert_yaxis()
    axes.set(xlabel=one_line(x_label), ylabel=one_line(grid.row_label))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)

    bar = figure.colorbar(mesh, location="bottom", aspect=35, pad=0.02, label=_short(key, 36))
    bar.minorticks_off()
    if relative:
        ticks = [1 / reach, 1, reach]
        bar.set_ticks(ticks, labels=[f"{tick:.2f}" for tick in ticks])
    else:
        bar.ax.xaxis.set_major_formatter(FuncFormatter(_tick))


def front(figure: Figure, axis_labels: tuple[str, str], spots: list[tuple[str, Dot, Dot]]) -> None:
    """A scatter plot. The spots with a label form the front, and come in its order."""
    axes = figure.subplots()
    best = [spot for spot in spots if spot[0]]
    rest = [spot for spot in spots if not spot[0]]
    steps = [x.value for _, x, _ in best], [y.value for _, _, y in best]
    handles = axes.step(*steps, where="post", color="#555555", lw=0.7)
    labels = ["Pareto front"]
    for (label, x, y), style in zip(best, _styles(len(best)), strict=True):
        if x.interval:
            axes.plot(x.interval, [y.value] * 2, color=style["color"], lw=2.4, alpha=0.4)
        handles.append(_draw_dots(axes, [x.value], [y], style, upright=True))
        labels.append(label)
    if rest:
        places = [x.value for _, x, _ in rest], [y.value for _, _, y in rest]
        handles += axes.plot(*places, ls="", marker="o", color=GREY, zorder=1)
        labels.append("others")
    axes.grid()
    axes.yaxis.set_major_formatter(FuncFormatter(_tick))
    axes.set(xlabel=one_line(axis_labels[0]), ylabel=one_line(axis_labels[1]))
    _legend(figure, list(handles), labels)


@dataclass(frozen=True)
class Curve:
    label: str
    spots: list[tuple[Dot, Dot]]


def curves(figure: Figure, axis_labels: tuple[str, str], drawn: list[Curve]) -> None:
    """One metric against another. The second may span decades, and yet be 0 or a little less."""
    axes = figure.subplots()
    axes.set_yscale("symlog", linthresh=1)
    handles = []
    for curve, style in zip(drawn, _styles(len(drawn)), strict=True):
        at, dots = [x.value for x, _ in curve.spots], [y for _, y in curve.spots]
        handles.append(_draw_dots(axes, at, dots, style, upright=True))
    _value_axis(axes, "x", [x.value for curve in drawn for x, _ in curve.spots])
    axes.grid()
    axes.yaxis.set_major_formatter(FuncFormatter(_tick))
    axes.set(xlabel=one_line(axis_labels[0]), ylabel=one_line(axis_labels[1]))
    _legend(figure, handles, [curve.label for curve in drawn])


def tails(figure: Figure, x_label: str, histograms: dict[str, Histogram]) -> None:
    """For each value, the share of samples that reach it, on two logarithmic axes."""
    axes = figure.subplots()
    handles = []
    for histogram, style in zip(histograms.values(), _styles(len(histograms)), strict=True):
        bounds = [max(bound, 1) for bound in histogram.bounds]
        shares = histogram.shares_at_or_above()
        handles += axes.step(bounds, shares, where="pre", markevery=[len(bounds) - 1], **style)
    axes.set(xscale="log", yscale="log", xlabel=one_line(x_label), ylabel="share at or above")
    axes.set_ylim(min(axes.get_ylim()[0], 0.4), 1.25)
    for axis in (axes.xaxis, axes.yaxis):
        _logarithmic(axis, *axis.get_view_interval())
    axes.grid()
    if len(histograms) > 1:
        _legend(figure, list(handles), list(histograms))


def trace(figure: Figure, y_label: str, values: Sequence[float]) -> None:
    axes = figure.subplots()
    axes.plot(values, color=COLOURS[0], lw=0.7, marker="o" if len(values) <= 64 else "")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    _value_axis(axes, "y", list(values))
    axes.set(xlabel="index", ylabel=one_line(y_label))


@dataclass(frozen=True)
class Crossing:
    """A curve over a positive x, and where it is expected to reach a level. NaN: none."""

    label: str
    dots: dict[float, Dot]
    level: float
    expected_x: float


def crossings(figure: Figure, axis_labels: tuple[str, str], curves: list[Crossing]) -> None:
    axes = figure.subplots()
    axes.set(xscale="log", xlabel=one_line(axis_labels[0]), ylabel=_short(axis_labels[1], 32))
    for level in {float(f"{curve.level:.3g}"): curve.level for curve in curves}.values():
        if level > 0:
            axes.axhline(level, color="#555555", lw=0.7, ls="--")
    handles = []
    for curve, style in zip(curves, _styles(len(curves)), strict=True):
        at = sorted(curve.dots)
        handles.append(_draw_dots(axes, at, [curve.dots[x] for x in at], style, upright=True))
        if curve.expected_x > 0 and curve.level > 0:
            stem = [curve.expected_x] * 2, [0, curve.level]
            axes.plot(*stem, color=style["color"], lw=0.9, ls=":", marker=6, ms=5, markevery=[1])
    _logarithmic(axes.xaxis, *axes.get_xlim())
    _value_axis(axes, "y", [0, *(dot.value for curve in curves for dot in curve.dots.values())])
    _legend(figure, handles, [curve.label for curve in curves])
