import os

import pytest

GRAPH = ("--graph", "uniform:nodes=60,degree=4")
MEAN = "input x: node[F]\ngather y = mean(x[j])\noutput y\n"


def programs_of(aggbench):
    return [case["op_settings"] for case in aggbench.report()["benchmarks"]]


def test_examples_run_by_name(aggbench):
    names = ["gcn", "gin", "gat", "gmm", "dot-attention"]

    assert aggbench.run_briefly(*GRAPH, "--expr", ",".join(names)).returncode == 0

    cases = aggbench.report()["benchmarks"]
    assert [(case["op"], case["status"]) for case in cases] == [("expr", "ok")] * len(names)
    assert [text.split(",")[0] for text in programs_of(aggbench)] == [f"program={n}" for n in names]


def test_attention_on_projected_features_verifies(aggbench):
    (aggbench.folder / "layer.expr").write_text(
        """
        input x: node[F]
        input wq: parameter[F, F]
        input wk: parameter[F, F]
        linear q = x @ wq
        linear k = x @ wk
        scatter z = dot(q[i], k[j]) / sqrt(F)
        gather peak = max(z[e])
        scatter p = exp(z[e] - peak[i])
        gather y = sum(p[e] * x[j]) / sum(p[e])
        output y
        """
    )

    done = aggbench.run_briefly(
        "--graph", "uniform:nodes=2000,degree=16", "--width", 512, "--expr", "layer.expr"
    )

    assert done.returncode == 0, done.stdout


def test_a_suite_names_a_file(aggbench):
    (aggbench.folder / "my layer.expr").write_text(MEAN)
    (aggbench.folder / "suite.json").write_text('{"expr": ["my layer.expr"]}')

    assert aggbench.run_briefly(*GRAPH, "--suite", "suite.json").returncode == 0

    assert programs_of(aggbench)[0].startswith("program=my layer,hash=")


def test_resuming_knows_a_program_by_its_content(aggbench):
    file = aggbench.folder / "layer.expr"
    arguments = (*GRAPH, "--op", "expr", "--expr", file, "--resume")
    file.write_text(MEAN)
    aggbench.run_briefly(*arguments)

    file.write_bytes(("\ufeff# A comment\n" + MEAN).replace("\n", "\r\n").encode())
    assert "Running 0 cases" in aggbench.run_briefly(*arguments).stderr

    file.write_text(MEAN.replace("mean", "max"))
    result = aggbench.run_briefly(*arguments)
    assert result.returncode == 2
    assert programs_of(aggbench)[0] in result.stderr


def test_resuming_knows_a_file_whose_name_is_not_utf8(aggbench):
    file = aggbench.folder / os.fsdecode(b"caf\xe9, 2.expr")
    file.write_text(MEAN)
    aggbench.run_briefly(*GRAPH, "--expr", file)

    assert "Running 0 cases" in aggbench.run_briefly(*GRAPH, "--expr", file, "--resume").stderr


def test_a_program_without_f_runs_once(aggbench):
    (aggbench.folder / "fixed.expr").write_text(MEAN.replace("[F]", "[5]"))

    aggbench.run_briefly(*GRAPH, "--expr", "fixed.expr", "--width", 8)

    assert [case["width"] for case in aggbench.report()["benchmarks"]] == [5]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--expr", "bad.expr"], "bad.expr, line 2, column 17: unknown name 'h'"),
        (["--expr", "missing.expr"], "missing.expr"),
        (["--expr", "."], "Is a directory"),
        (["--expr", "/dev/zero"], "over the limit of 65536 bytes"),
        (["--expr", "gat", "--op", "spmm"], "add that to --op"),
    ],
)
def test_bad_input_ends_the_run_before_it_starts(aggbench, arguments, message):
    (aggbench.folder / "bad.expr").write_text(MEAN.replace("x[j]", "h[j]"))

    result = aggbench.run_briefly(*GRAPH, *arguments)

    assert result.returncode == 2
    assert message in result.stderr
    assert not (aggbench.folder / "report.json").exists()
