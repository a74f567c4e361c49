"""Reads report files into one tidy table."""

import gzip
import json
import re
import zlib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from statistics import quantiles
from typing import Any

import pandas as pd

FORMAT_VERSION = 1

_TEXT_FIELDS = (
    *("op", "graph", "strategy", "variant", "weights"),
    *("precision", "order", "cache", "device", "status"),
)
_MEASUREMENTS = (
    *("time_us", "time_q1_us", "time_q3_us", "speedup", "error", "floor_us"),
    *("plan_ms", "plan_bytes", "peak_bytes", "runs_to_repay_plan"),
)
#: What a row repeats from its report's context.
RUN_COLUMNS = ("date", "commit", "suite", "command")
_ALWAYS = (
    *("report", "complete", "device_name", *_TEXT_FIELDS, "op_settings", "width", *_MEASUREMENTS),
    *("is_baseline", "baseline", "reason", "graph_synthetic", "graph_hash", "graph_nonzeros"),
    *RUN_COLUMNS,
)
_TYPES = {
    **dict.fromkeys(_MEASUREMENTS, "float64"),
    **dict.fromkeys((*_TEXT_FIELDS, "op_settings", "device_name"), "str"),
    "is_baseline": "bool",
}

StrPath = str | PathLike[str]


class ReportError(Exception):
    """A file is not a report that can be read. The message names the file and the remedy."""


def read_json(path: StrPath) -> object:
    """The content of a `.json` or `.json.gz` file that aggbench wrote."""
    path = Path(path)
    try:
        content = path.read_bytes()
        return json.loads(gzip.decompress(content) if path.suffix == ".gz" else content)
    except (ValueError, EOFError, RecursionError, gzip.BadGzipFile, zlib.error) as error:
        raise ReportError(
            f"{path} is truncated or is not JSON ({error}). Copy it again, or repeat the run."
        ) from error
    except OSError as error:
        raise ReportError(
            f"cannot read {path}: {error.strerror}. Name a file that aggbench wrote."
        ) from error


def read_report(path: StrPath) -> dict[str, Any]:
    """The JSON of a report whose format this package knows."""
    report = read_json(path)
    if not isinstance(report, dict) or not isinstance(version := report.get("format_version"), int):
        raise ReportError(f"{path} has no format_version. Name a file that `aggbench run` wrote.")
    if version > FORMAT_VERSION:
        raise ReportError(
            f"{path} has format_version {version}, and this package reads up to {FORMAT_VERSION}. "
            "Install the aggbench-analysis that came with the aggbench that wrote it."
        )
    return report


def reports_in(folder: StrPath) -> list[Path]:
    """Its `.json` and `.json.gz` files, by name."""
    return sorted([*Path(folder).glob("*.json"), *Path(folder).glob("*.json.gz")])


def load(paths: StrPath | Iterable[StrPath]) -> pd.DataFrame:
    """One row for each case of each report, failed cases included, in the order given.

    The columns are the case's own fields, with `real_time` named `time_us` and nested objects
    flattened (`counters.NAME`); the numbers of `op_settings` (`op_settings.heads`); its samples'
    quartiles (`time_q1_us`, `time_q3_us`); its graph's statistics (`graph_nodes`); and its run's
    `report`, `complete`, `device_name`, `suite`, `ceilings.NAME` and `l2_bytes`. A measurement
    that is absent is NaN. Raises ReportError.
    """
    if isinstance(paths, str | PathLike):
        paths = [paths]
    cases = pd.json_normalize([row for path in paths for row in _rows_of(path)])
    columns = list(dict.fromkeys([*_ALWAYS, *cases.columns]))
    typed = cases.reindex(columns=columns).astype(_TYPES)
    # A copy joins the blocks that `astype` leaves, so pandas does not warn when a column is added.
    return typed.copy()


def _rows_of(path: StrPath) -> list[dict[str, Any]]:
    report = read_report(path)
    try:
        return [{"report": str(path), **_row_of(case, report)} for case in report["benchmarks"]]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ReportError(
            f"{path} does not follow the report format ({error!r}). Repeat the run."
        ) from error


def _row_of(case: dict[str, Any], report: dict[str, Any]) -> dict[str, Any]:
    row = {("time_us" if field == "real_time" else field): value for field, value in case.items()}
    row["op_settings"] = case.get("op_settings") or ""
    for field in (*_TEXT_FIELDS, "op_settings"):
        if not isinstance(row.get(field), str):
            raise KeyError(field)
    for name, number in re.findall(r"([^,=]+)=(\d+)(?=,|$)", row["op_settings"]):
        row[f"op_settings.{name}"] = float(number)
    row["width"] = int(case["width"])
    row["is_baseline"] = bool(case.get("is_baseline"))
    row |= {field: float(row[field]) for field in _MEASUREMENTS if row.get(field) is not None}
    for group in ("counters", "work"):
        row[group] = {name: float(value) for name, value in case.get(group, {}).items()}
    if len(samples := case.get("samples_us", [])) > 1:
        row["time_q1_us"], _, row["time_q3_us"] = quantiles(samples, method="inclusive")
    row |= {f"graph_{field}": value for field, value in report["graphs"][case["graph"]].items()}
    return row | _run_of(case, report["context"])


def _run_of(case: dict[str, Any], context: dict[str, Any]) -> dict[str, Any]:
    run = {"complete": context["complete"], **{field: context.get(field) for field in RUN_COLUMNS}}
    # A GPU run may include the CPU strategy, whose time must not go under the GPU's name.
    if case["device"] == "cpu" and context["device"] != "cpu":
        return run | {"device_name": "host CPU"}
    return run | {
        "device_name": str(context["device_name"]),
        "ceilings": context.get("ceilings", {}),
        "l2_bytes": context.get("gpu", {}).get("l2_bytes"),
    }
