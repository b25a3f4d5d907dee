"""Runs in Python's kernel. Reads a matplotlib figure back as the data that it shows."""

import math
import re
from typing import Any

import pandas  # type: ignore[import-untyped]
from matplotlib import category, dates, ticker  # type: ignore[import-not-found]
from matplotlib.collections import PathCollection  # type: ignore[import-not-found]
from matplotlib.container import BarContainer  # type: ignore[import-not-found]
from matplotlib.patches import PathPatch, Wedge  # type: ignore[import-not-found]

Json = dict[str, Any]

MAX_POINTS = 50_000
UNIT = re.compile(r"\s\((.+)\)|\[(.+)\]")


def period_of(axis: Any) -> object:
    """pandas draws a regular time series against the number of each period."""
    return getattr(axis.axes, "freq", None) if axis is axis.axes.xaxis else None


def is_dated(axis: Any) -> bool:
    return isinstance(axis.get_major_locator(), dates.DateLocator) or period_of(axis) is not None


def scale_of(axis: Any) -> str:
    if isinstance(axis.get_major_locator(), category.StrCategoryLocator):
        return "categorical"
    return "datetime" if is_dated(axis) else str(axis.get_scale())


def values_on(axis: Any, numbers: Any) -> list[float | str | None]:
    scale = scale_of(axis)
    names = axis.get_major_formatter()

    def value_of(number: float) -> float | str | None:
        if not math.isfinite(number):
            return None
        if period_of(axis) is not None:
            period = pandas.Period(ordinal=round(number), freq=period_of(axis))
            return str(period.to_timestamp().isoformat())
        if scale == "datetime":
            return str(dates.num2date(number).replace(tzinfo=None).isoformat())
        return str(names(number)) if scale == "categorical" else number

    return [value_of(float(number)) for number in numbers]


def describe_axis(axis: Any) -> Json:
    label = axis.get_label_text()
    unit = UNIT.search(label)
    return {
        "label": label or None,
        "unit": unit and (unit[1] or unit[2]),
        "scale": scale_of(axis),
        "ticks": values_on(axis, axis.get_ticklocs()),
        "tickLabels": [text.get_text() for text in axis.get_ticklabels()],
    }


def name_of(artist: Any, kind: str, index: int) -> str:
    """matplotlib's own names begin with an underscore."""
    label = artist.get_label() or "_"
    return f"{kind} {index}" if label.startswith("_") else str(label)


def name_near(axis: Any, place: float) -> str:
    """The label of the nearest tick, where each tick names a place. Otherwise the place itself."""
    if not isinstance(axis.get_major_locator(), ticker.FixedLocator | category.StrCategoryLocator):
        return str(values_on(axis, [place])[0]) if is_dated(axis) else f"{place:.12g}"
    ticks = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=False)
    nearest = min(ticks, key=lambda tick: abs(tick[0] - place), default=None)
    return str(nearest[1].get_text()) if nearest else ""


def series(axes: Any, kind: str, found: list[tuple[Any, Any]]) -> list[Json]:
    if sum(len(points) for _, points in found) > MAX_POINTS:
        return []
    elements = []
    for index, (artist, points) in enumerate(found):
        xs, ys = values_on(axes.xaxis, points[:, 0]), values_on(axes.yaxis, points[:, 1])
        label = name_of(artist, kind, index)
        elements.append({"label": label, "points": list(zip(xs, ys, strict=True))})
    return elements


def lines(axes: Any) -> list[Json]:
    drawn = [line for line in axes.lines if line.get_transform() == axes.transData]
    return series(axes, "Line", [(line, line.get_xydata()) for line in drawn])


def dots(axes: Any) -> list[Json]:
    groups = [each for each in axes.collections if isinstance(each, PathCollection)]
    return series(axes, "Group", [(each, each.get_offsets()) for each in groups])


def bars(axes: Any) -> list[Json]:
    elements = []
    groups = [each for each in axes.containers if isinstance(each, BarContainer)]
    for index, group in enumerate(groups):
        is_upright = group.orientation == "vertical"
        axis = axes.xaxis if is_upright else axes.yaxis
        for bar, value in zip(group, group.datavalues, strict=True):
            label = name_near(axis, bar.get_center()[0 if is_upright else 1])
            height = float(value) if math.isfinite(value) else None
            elements.append(
                {"label": label, "group": name_of(group, "Group", index), "value": height}
            )
    return elements


def wedges(axes: Any) -> list[Json]:
    def angle_of(wedge: Any) -> float:
        return round(float(abs(wedge.theta2 - wedge.theta1)), 4)

    return [
        {"label": wedge.get_label(), "angle": angle_of(wedge), "radius": float(wedge.r)}
        for wedge in axes.patches
        if isinstance(wedge, Wedge)
    ]


def boxes(axes: Any) -> list[Json]:
    """Axes.bxp() draws for each box its outline or a patch, and then six lines."""
    has_patches = any(isinstance(patch, PathPatch) for patch in axes.patches)
    count = 6 if has_patches else 7
    drawn = [line.get_xydata() for line in axes.lines]
    elements = []
    for start in range(0, len(drawn) if len(drawn) % count == 0 else 0, count):
        *sticks, outliers = drawn[start : start + count][-6:]
        if any(len(stick) != 2 for stick in sticks):
            return []
        low, high, _, _, median = sticks
        along = 1 if low[0, 0] == low[1, 0] == high[0, 0] else 0
        if low[0, 1 - along] != high[1, 1 - along]:
            return []
        box = {
            "label": name_near(axes.xaxis if along else axes.yaxis, low[0, 1 - along]),
            "min": float(low[1, along]),
            "firstQuartile": float(low[0, along]),
            "median": float(median[0, along]),
            "thirdQuartile": float(high[0, along]),
            "max": float(high[1, along]),
            "outliers": outliers[:, along].tolist(),
        }
        elements.append(box)
    return elements


READERS = {"pie": wedges, "bar": bars, "box": boxes, "scatter": dots, "line": lines}


def describe_axes(axes: Any) -> Json:
    chart: Json = {"type": "unknown", "title": axes.get_title() or None, "elements": []}
    for kind, read in READERS.items():
        if elements := read(axes):
            sides = {"x": describe_axis(axes.xaxis), "y": describe_axis(axes.yaxis)}
            return chart | {"type": kind, "elements": elements} | ({} if kind == "pie" else sides)
    return chart


def chart_of(figure: Any) -> Json | None:
    """A figure that cannot be read is still shown, so this raises nothing."""
    try:
        charts = [describe_axes(axes) for axes in figure.axes if axes.get_label() != "<colorbar>"]
    except Exception:
        return None
    if len(charts) == 1:
        return charts[0]
    return {"type": "grid", "title": figure.get_suptitle() or None, "elements": charts}
