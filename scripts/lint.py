"""Runs clang-format, clang-tidy, ruff, mypy and actionlint on the files given, or on all.

clang-tidy needs a configured build/, though not a built one.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PYTHON_TOOLS = ROOT / ".venv" / "bin"
ACTIONLINT = ROOT / ".venv" / "actionlint" / "bin" / "actionlint"
CLUSTER = ROOT / "cluster" / "src"
WORKFLOWS = ROOT / ".github" / "workflows"
CLANG_FORMAT = "clang-format-22"
CLANG_TIDY = "clang-tidy-22"

UNIT_SUFFIXES = (".cpp", ".cu")
HEADER_SUFFIXES = (".h", ".cuh")

Command = list[str | Path]


def project_files() -> list[Path]:
    """Every file that git tracks or would track."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def with_suffix(files: Iterable[Path], *suffixes: str) -> list[Path]:
    return sorted(file for file in files if file.suffix in suffixes)


def included_files(source: Path) -> set[Path]:
    """The project's headers that `source` includes, directly or not."""
    found: set[Path] = set()
    pending = [source]
    while pending:
        names = re.findall(r'^#include "(.+)"', pending.pop().read_text(), re.MULTILINE)
        headers = {ROOT / name for name in names if (ROOT / name).is_file()} - found
        found |= headers
        pending.extend(headers)
    return found


def units_covering(files: list[Path]) -> list[Path]:
    """The translation units among `files`, and one more for each header that those do not reach."""
    units = with_suffix(files, *UNIT_SUFFIXES)
    unreached = set(with_suffix(files, *HEADER_SUFFIXES))
    for unit in [*units, *with_suffix(project_files(), *UNIT_SUFFIXES)]:
        reached = unreached & included_files(unit)
        unreached -= reached
        if reached and unit not in units:
            units.append(unit)
    return units


def preprocessor_flags(arguments: list[str]) -> list[str]:
    """The include paths and macros of a g++ or nvcc command, spelled as clang takes them."""
    flags: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "-isystem":
            flags += [argument, next(remaining)]
        elif argument.startswith("-isystem="):
            flags += argument.split("=", 1)
        elif argument.startswith(("-I", "-D")):
            flags.append(argument)
    return flags


def cuda_flags() -> Command:
    """Host-only parsing still reads the kernels, and takes half the time."""
    compiler = next(BUILD.glob("CMakeFiles/*/CMakeCUDACompiler.cmake")).read_text()
    toolkit = Path(re.findall(r'CMAKE_CUDA_COMPILER_TOOLKIT_ROOT "(.+)"', compiler)[0])
    return [
        *("-x", "cuda", "--cuda-host-only", "--cuda-gpu-arch=sm_90", "-nocudalib"),
        f"--cuda-path={toolkit}",
        *("-isystem", toolkit / "include" / "cccl"),
        *("-include", ROOT / "scripts" / "clang_cuda_intrinsics.cuh"),
    ]


def recorded_commands() -> dict[Path, str]:
    """By source. One that is compiled as part of its folder has that unit's command."""
    recorded: dict[Path, str] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        unit = Path(entry["file"]).resolve()
        is_joined = unit.is_relative_to(BUILD / "joined")
        for source in included_files(unit) if is_joined else [unit]:
            recorded[source] = entry["command"]
    return recorded


def clang_tidy_commands(units: list[Path]) -> list[Command]:
    """Passes flags on the command line, because clang rejects those that CMake records for nvcc."""
    recorded = recorded_commands()
    commands: list[Command] = []
    for unit in units:
        if unit not in recorded:
            sys.exit(f"No target compiles {unit}. Add it to one, then run `make configure`.")
        language = cuda_flags() if unit.suffix == ".cu" else ["-fopenmp"]
        preprocessor = preprocessor_flags(shlex.split(recorded[unit]))
        commands.append([CLANG_TIDY, "--quiet", unit, "--", "-std=c++20", *language, *preprocessor])
    return commands


def check_commands(files: list[Path]) -> list[Command]:
    commands: list[Command] = []
    if python := with_suffix(files, ".py", ".ipynb"):
        commands += [
            [PYTHON_TOOLS / "ruff", "check", *python],
            [PYTHON_TOOLS / "ruff", "format", "--diff", *python],
            [PYTHON_TOOLS / "mypy", "--strict", ROOT / "analysis" / "src"],
            [PYTHON_TOOLS / "mypy", "--strict", "--untyped-calls-exclude=distributed", CLUSTER],
            [PYTHON_TOOLS / "mypy", "--strict", ROOT / "pytorch" / "src"],
            [PYTHON_TOOLS / "mypy", "--strict", "-p", "baselines"],
        ]
    if workflows := [file for file in files if file.parent == WORKFLOWS]:
        commands.append([ACTIONLINT, *workflows])
    if cpp := with_suffix(files, *UNIT_SUFFIXES, *HEADER_SUFFIXES):
        commands.append([CLANG_FORMAT, "--dry-run", "--Werror", *cpp])
        commands += clang_tidy_commands(units_covering(cpp))
    return commands


def format_commands(files: list[Path]) -> list[Command]:
    commands: list[Command] = []
    if python := with_suffix(files, ".py", ".ipynb"):
        commands.append([PYTHON_TOOLS / "ruff", "format", *python])
    if cpp := with_suffix(files, *UNIT_SUFFIXES, *HEADER_SUFFIXES):
        commands.append([CLANG_FORMAT, "-i", *cpp])
    return commands


def passes(command: Command) -> bool:
    """Prints only on failure, and in one piece, so that parallel runs do not interleave."""
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT], help="files or folders")
    parser.add_argument("--format", action="store_true", help="reformat instead of checking")
    options = parser.parse_args()

    for path in options.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")
    paths = [path.resolve() for path in options.paths]
    files = [file for file in project_files() if any(map(file.is_relative_to, paths))]

    commands = format_commands(files) if options.format else check_commands(files)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, commands)).count(False)
    print(f"Linters: {failures} of {len(commands)} runs had findings.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
