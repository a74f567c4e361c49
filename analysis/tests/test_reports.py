import gzip
import json

import pytest

from aggbench_analysis import ReportError, load
from made_up import case, cpu_case, failed_case, report, write


def test_a_row_joins_its_case_graph_and_context(tmp_path):
    path = write(tmp_path / "a.json", report([case(counters={"dram_bytes": 64})]))

    (row,) = load(path).to_dict("records")

    assert row["time_us"] == 10.0
    assert row["counters.dram_bytes"] == 64
    assert row["graph_nodes"] == 7
    assert row["device_name"] == "Test GPU"
    assert row["report"] == str(path)


def test_plain_and_gzipped_reports_load_together_in_order(tmp_path):
    plain = write(tmp_path / "a.json", report([case("first")]))
    zipped = tmp_path / "b.json.gz"
    zipped.write_bytes(gzip.compress(json.dumps(report([case("second")])).encode()))

    assert list(load([plain, zipped])["graph"]) == ["first", "second"]


def test_a_failed_case_is_kept_with_no_time(tmp_path):
    cases = load(write(tmp_path / "a.json", report([failed_case("wrong")])))

    assert list(cases["status"]) == ["wrong"]
    assert cases[["time_us", "speedup"]].isna().all(axis=None)


def test_a_cpu_case_of_a_gpu_run_is_not_given_the_gpus_name(tmp_path):
    cases = load(write(tmp_path / "a.json", report([case(), cpu_case()])))

    assert list(cases["device_name"]) == ["Test GPU", "host CPU"]


def test_a_gpu_case_that_a_cpu_run_declined_adds_no_device(tmp_path):
    content = report([failed_case("unsupported"), cpu_case()])
    content["context"].update(device="cpu", device_name="Test CPU")

    assert set(load(write(tmp_path / "a.json", content))["device_name"]) == {"Test CPU"}


WHOLE = json.dumps(report([case()])).encode()


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("empty.json", b"", "truncated"),
        ("cut.json", WHOLE[:-20], "truncated"),
        ("cut.json.gz", gzip.compress(WHOLE)[:-20], "truncated"),
        ("plain.json.gz", WHOLE, "not JSON"),
        ("binary.json", b"\x89PNG\xff", "not JSON"),
        ("list.json", b"[]", "no format_version"),
        ("newer.json", b'{"format_version": 2}', "format_version 2"),
        ("bare.json", b'{"format_version": 1}', "benchmarks"),
        ("no_width.json", WHOLE.replace(b'"width"', b'"other"'), "width"),
        ("text_time.json", WHOLE.replace(b"10.0", b'"fast"'), "fast"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, content, complaint):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(ReportError, match=f"{name} .*{complaint}"):
        load(tmp_path / name)
