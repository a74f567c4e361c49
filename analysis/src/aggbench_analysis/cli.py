"""The aggbench-report command."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from aggbench_analysis.adjacency import adjacency_figure
from aggbench_analysis.folder import FEW_SETTINGS, tell, write_folder
from aggbench_analysis.papers import PAPERS
from aggbench_analysis.reports import ReportError, load

_BAD_INPUT = 2
_MANY_CASES = 10_000


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        cases = load(options.reports)
        wanted = {*options.paper, *cases["suite"].dropna()}
        is_large = len(cases) > _MANY_CASES
        write_folder(
            cases,
            options.out,
            papers=[paper for paper in PAPERS if wanted & {paper, "all"}],
            pictures=[adjacency_figure(path) for path in options.picture],
            most_settings=FEW_SETTINGS if is_large and not options.all_settings else None,
        )
    except ReportError as error:
        tell(str(error))
        return _BAD_INPUT
    except OSError as error:
        tell(f"cannot write to {options.out}: {error.strerror}. Give --out a writable folder.")
        return _BAD_INPUT
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="aggbench-report",
        description="Writes index.html, a page that works offline, with the winner for each graph, "
        "tables and figures; each figure as PNG and PDF; and cases.csv. Where reports repeat a "
        "case, the newest run counts.",
        epilog="example: aggbench-report build/quick/report.json --out build/quick",
    )
    parser.add_argument("reports", nargs="+", metavar="REPORT", help="a .json or .json.gz report")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="folder to write to")
    parser.add_argument(
        "--paper",
        action="append",
        default=[],
        choices=[*PAPERS, "all"],
        help="add a paper's figures and claims; a report of its suite adds them unasked",
    )
    parser.add_argument(
        "--picture",
        action="append",
        default=[],
        metavar="FILE",
        help="draw the matrix that `aggbench inspect GRAPH --json --picture ORDERS` printed",
    )
    parser.add_argument(
        "--all-settings",
        action="store_true",
        help=f"draw speedups for over {FEW_SETTINGS} settings even above {_MANY_CASES:,} cases",
    )
    return parser
