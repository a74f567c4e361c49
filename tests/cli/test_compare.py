"""The gate's verdicts, on reports measured on an H100 and then edited."""

import copy
import json
import re
import statistics
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from conftest import ROOT

AUTO = "spmm/cora/auto/width:32/gcn/fp32/given/cold"
HOSTILE = ["<script>alert(1)</script>", "$x$", "a|b", "=1+1", "`a\\|&amp;\"'", "[@me](x) *y*", "é"]


@pytest.fixture(scope="module")
def measured():
    report = json.loads((ROOT / "results/h100/real.json").read_text())
    cases = [case for case in report["benchmarks"] if case["graph"] == "cora"]
    for case in cases:
        set_processes(case, [1], case["samples_us"])
    return report | {"graphs": {"cora": report["graphs"]["cora"]}, "benchmarks": cases}


@pytest.fixture
def old(measured):
    return copy.deepcopy(measured)


@pytest.fixture
def new(measured):
    return copy.deepcopy(measured)


@pytest.fixture
def compare(aggbench, old, new):
    def compare(*options):
        (aggbench.folder / "old.json").write_text(json.dumps(old))
        (aggbench.folder / "new.json").write_text(json.dumps(new))
        return aggbench("compare", "old.json", "new.json", *options)

    return compare


def case_of(report, name=AUTO):
    return next(case for case in report["benchmarks"] if case["run_name"] == name)


def set_processes(case, factors, samples=None):
    """One process for each factor, which takes that many times as long as the measured one."""
    samples = samples or case["samples_us"]
    case["samples_us"] = [sample * factor for factor in factors for sample in samples]
    case["samples_by_process"] = [len(samples)] * len(factors)
    case["real_time"] = statistics.median(case["samples_us"])


def remove_time(case, status):
    case.update(status=status, reason="a reason", samples_us=[])
    del case["real_time"], case["samples_by_process"]


def outcome_of(done, name=AUTO):
    return next((line.split()[0] for line in done.stdout.splitlines() if name in line), "same")


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        ([1], [1.04], "same"),
        ([1], [1.06], "unsure"),
        ([1], [1.10], "slower"),
        ([1], [0.80], "faster"),
        ([1, 1.01, 0.99, 1, 1], [1.06, 1.07, 1.06, 1.05, 1.06], "slower"),
        ([1, 1.01, 0.99, 1, 1], [1.04, 1.04, 1.04, 1.04, 1.04], "same"),
        # Either of two plans, by chance.
        ([1, 1, 1, 1, 1], [1.12, 1.12, 1, 1.12, 1.12], "unsure"),
        ([1, 1.12, 1, 1, 1], [1.12, 1.12, 1.12, 1.12, 1.12], "unsure"),
        # No stray process hides what is beyond the drift of any.
        ([1, 1, 1, 1, 1], [1.2, 1.2, 1, 1.2, 1.2], "slower"),
        ([1, 3, 1, 1, 1], [1.2, 1.2, 1.2, 1.2, 1.2], "slower"),
        ([1, 1], [1, 3], "unsure"),
    ],
)
def test_a_slowdown_must_pass_the_effect_and_the_drift(compare, old, new, before, after, outcome):
    set_processes(case_of(old), before)
    set_processes(case_of(new), after)

    done = compare()

    assert outcome_of(done) == outcome
    assert done.returncode == (1 if outcome == "slower" else 0)
    assert ("--processes" in done.stdout) == (outcome == "unsure")


@pytest.mark.parametrize(("factor", "outcome"), [(1.12, "unsure"), (1.2, "slower")])
def test_another_plan_may_drift_further(compare, new, factor, outcome):
    set_processes(case_of(new), [factor])
    case_of(new)["parameters"]["lanes"] += 1

    assert outcome_of(compare()) == outcome


def test_the_effect_and_the_drift_can_be_set(compare, new):
    set_processes(case_of(new), [1.2])

    assert outcome_of(compare("--min-effect", 25)) == "same"
    assert outcome_of(compare("--drift", 25)) == "unsure"
    for value in ["nan", "inf", "-1", "", "much"]:
        assert compare("--min-effect", value).returncode == 2


def test_a_median_that_the_ranks_do_not_back_is_unsure(compare, old, new):
    set_processes(case_of(old), [1], [10] * 11 + [20] * 10)
    set_processes(case_of(new), [1], [10] * 10 + [20] * 11)

    assert outcome_of(compare()) == "unsure"


@pytest.mark.parametrize(("spread", "outcome"), [(0.01, "slower"), (0.2, "unsure")])
def test_on_a_busy_cpu_a_slowdown_must_pass_the_spread(compare, old, new, spread, outcome):
    for report, factor in [(old, 1), (new, 1.3)]:
        case_of(report)["device"] = "cpu"
        set_processes(case_of(report), [factor], [1 + spread * step / 50 for step in range(100)])

    assert outcome_of(compare()) == outcome


def test_separate_processes_on_an_h100_raise_no_alarm(aggbench):
    for name, processes in [("old.json", slice(0, 3)), ("new.json", slice(3, 5))]:
        report = json.loads((ROOT / "results/h100/real.json").read_text())
        for case in report["benchmarks"]:
            counts = case["samples_by_process"]
            samples = slice(sum(counts[: processes.start]), sum(counts[: processes.stop]))
            case["samples_us"] = case["samples_us"][samples]
            case["samples_by_process"] = counts[processes]
            case["real_time"] = statistics.median(case["samples_us"])
        (aggbench.folder / name).write_text(json.dumps(report))

    done = aggbench("compare", "old.json", "new.json")

    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("before", "after", "exit_code"),
    [
        *[("ok", status, 1) for status in ["wrong", "crashed", "unsupported", "out_of_memory"]],
        ("ok", "absent", 1),
        ("wrong", "absent", 1),
        ("wrong", "wrong", 1),
        ("absent", "wrong", 1),
        ("wrong", "ok", 0),
        ("absent", "ok", 0),
        ("unsupported", "unsupported", 0),
        ("unsupported", "absent", 0),
        ("out_of_memory", "out_of_memory", 0),
    ],
)
def test_a_case_that_went_missing_or_wrong_fails(compare, old, new, before, after, exit_code):
    for report, status in [(old, before), (new, after)]:
        if status == "absent":
            report["benchmarks"].remove(case_of(report))
        elif status != "ok":
            remove_time(case_of(report), status)

    done = compare()

    assert done.returncode == exit_code
    assert (AUTO in done.stdout) == (exit_code == 1)


@pytest.mark.parametrize(("is_named", "exit_code"), [(True, 1), (False, 0)])
def test_a_new_case_may_run_out_of_memory_only_unasked(compare, old, new, is_named, exit_code):
    old["benchmarks"].remove(case_of(old))
    remove_time(case_of(new), "out_of_memory")
    case_of(new)["is_named"] = is_named

    assert compare().returncode == exit_code


def test_cpu_runs_on_other_numbers_of_cores_are_noted(compare, old, new):
    old["context"].update(device="cpu", num_cpus=2)
    new["context"].update(device="cpu", num_cpus=64)

    assert "num_cpus is 2 against 64" in compare().stdout


def test_a_verdict_that_cannot_be_written_is_no_pass(aggbench):
    report = ROOT / "results/h100/real.json"
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([aggbench.binary, "compare", report, report], stdout=full)

    assert done.returncode == 2


def test_speedups_survive_a_change_of_machine(compare, new):
    new["context"]["device_name"] = "Slower GPU"
    for case in new["benchmarks"]:
        set_processes(case, [2])

    refused, passed = compare(), compare("--speedups")
    set_processes(case_of(new), [1.1])
    failed = compare("--speedups")

    assert (refused.returncode, passed.returncode, failed.returncode) == (2, 0, 1)
    assert "--speedups" in refused.stderr
    assert "Slower GPU" in passed.stdout
    assert outcome_of(failed) == "slower"


def test_another_driver_is_noted(compare, new):
    new["context"]["gpu"]["driver"] = "999.1"

    done = compare()

    assert done.returncode == 0
    assert "999.1" in done.stdout


@pytest.mark.parametrize("options", [[], ["--speedups"]])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda report: report["graphs"]["cora"].update(hash="0"), "different graphs as 'cora'"),
        (lambda report: report.update(format_version=2, benchmarks=[{}]), "format_version is 2"),
        (lambda report: report["benchmarks"].clear(), "no case in common"),
        (lambda report: report["benchmarks"].append(case_of(report)), "twice"),
        (lambda report: report["benchmarks"].append(7), "run_name"),
        (lambda report: report["graphs"].clear(), "'cora' is missing"),
        (lambda report: case_of(report).update(samples_us=[]), "samples of"),
        (lambda report: case_of(report).update(samples_us=["fast"]), "number"),
        (lambda report: case_of(report).update(samples_us=[1, float("nan")]), "number"),
        (lambda report: case_of(report).update(samples_us=[1, None]), "number"),
        (lambda report: case_of(report).update(samples_by_process=[-1, 1]), "samples of"),
        (lambda report: set_processes(case_of(report), [0]), "samples of"),
    ],
)
def test_reports_that_cannot_be_compared_are_refused(compare, new, change, cause, options):
    change(new)

    done = compare(*options)

    assert (done.returncode, done.stdout) == (2, "")
    assert "new.json" in done.stderr
    assert cause in done.stderr


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9999])
def test_a_truncated_report_is_refused(aggbench, old, share):
    text = json.dumps(old)
    (aggbench.folder / "whole.json").write_text(text)
    (aggbench.folder / "cut.json").write_text(text[: int(share * len(text))])

    for pair in [("whole.json", "cut.json"), ("cut.json", "whole.json")]:
        done = aggbench("compare", *pair)
        assert done.returncode == 2
        assert "cut.json cannot be read as a report: it is truncated" in done.stderr


def test_damage_is_located(aggbench, old):
    text = json.dumps(old)
    position = text.rindex('"run_name"')
    (aggbench.folder / "old.json").write_text(text[:position] + "?" + text[position:])

    found = re.search(
        r"not JSON near byte (\d+)", aggbench("compare", "old.json", "old.json").stderr
    )

    assert int(found[1]) == pytest.approx(position, abs=20)


def test_a_report_that_an_editor_saved_again_is_the_same(aggbench, old):
    (aggbench.folder / "old.json").write_text(json.dumps(old))
    saved = json.dumps(old, indent=2, sort_keys=True).replace("\n", "\r\n")
    (aggbench.folder / "new.json").write_text(saved, encoding="utf-8-sig")

    done = aggbench("compare", "old.json", "new.json")

    assert done.stdout == aggbench("compare", "old.json", "old.json").stdout
    assert done.returncode == 0


def test_junit_has_a_test_for_each_case(compare, new):
    set_processes(case_of(new), [1.5])
    new["benchmarks"].append(case_of(new) | {"run_name": "added"})

    done = compare("--format", "junit")

    suite = ElementTree.fromstring(done.stdout).find("testsuite")
    assert done.returncode == 1
    assert int(suite.get("tests")) == len(suite.findall("testcase")) == len(new["benchmarks"])
    assert (suite.get("failures"), suite.get("skipped")) == ("1", "1")
    assert "+50.0%" in suite.find(f"testcase[@name='{AUTO}']/failure").get("message")


class Page(HTMLParser):
    """Markdown as a browser would get it."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(MarkdownIt("commonmark").enable("table").render(markdown))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_name_stays_text(compare, new, name):
    remove_time(case_of(new), "wrong")
    new["graphs"][name] = new["graphs"]["cora"]
    new["benchmarks"].append(case_of(new) | {"run_name": name, "graph": name, "reason": name})

    page = Page(compare("--format", "markdown").stdout)
    junit = ElementTree.fromstring(compare("--format", "junit").stdout)

    assert {name, f"wrong: {name}"} <= set(page.texts)
    assert page.tags == {"h3", "p", "table", "thead", "tbody", "tr", "th", "td", "code"}
    assert {"classname": name, "name": name} in [case.attrib for case in junit.iter("testcase")]


@pytest.mark.parametrize("style", ["table", "markdown", "junit"])
def test_control_characters_are_not_printed(compare, new, style):
    remove_time(case_of(new), "wrong")
    case_of(new)["reason"] = "\x1b[2J\n::error::"

    assert "?[2J?::error::" in compare("--format", style).stdout


def test_markdown_fits_a_comment_and_keeps_the_worst(compare, old, new):
    case = case_of(old) | {"samples_us": [1] * 10, "samples_by_process": [10]}
    for number in range(2000):
        old["benchmarks"].append(case | {"run_name": f"case-{number}"})
        new["benchmarks"].append(old["benchmarks"][-1] | {"samples_us": [2 + number] * 10})

    text = compare("--format", "markdown").stdout

    assert len(text) < 65_536
    assert "2000 slower" in text
    assert "`case-1999`" in text
    assert "more rows are left out" in text
