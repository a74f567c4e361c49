import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_the_published_searches_give_the_coefficients_in_the_source():
    pytest.importorskip("numpy")
    searches = ROOT / "results/h100/fits/group-sizes.json.gz"
    command = [sys.executable, ROOT / "scripts/fit_group_size.py", searches]
    fitted = re.findall(r"^[+-]\S+", subprocess.check_output(command, text=True), re.MULTILINE)

    source = (ROOT / "kernels/spmm/group_size.cpp").read_text()
    in_source = re.findall(r"-?\d+\.\d+", source.partition("int refitted_group_size")[2])

    assert len(fitted) == 3
    assert [float(text) for text in fitted] == [float(text) for text in in_source]
