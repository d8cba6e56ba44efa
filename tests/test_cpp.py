"""Builds the C++ library without Python, runs its tests, and embeds it outside the tree."""

import json
import os
import platform
import re
import shutil
import sysconfig

import numpy as np
import pytest

import jennrich as jr

SCRIPTS, PACKAGES = sysconfig.get_path("scripts"), sysconfig.get_path("purelib")


@pytest.fixture(scope="module")
def cmake(run):
    environment = os.environ | {"PATH": SCRIPTS + os.pathsep + os.environ["PATH"], "CMAKE_GENERATOR": "Ninja"}
    return lambda *arguments: run(
        shutil.which("cmake", path=environment["PATH"]), *arguments, env=environment
    )


@pytest.fixture(scope="module")
def build(cmake, root):
    """The folder in which pip has compiled the library already, if it has."""
    folder = root / "build/wheel"
    options = "CMAKE_BUILD_TYPE=Release", f"CMAKE_PREFIX_PATH={PACKAGES}"
    parts = "JENNRICH_PYTHON=OFF", "JENNRICH_TESTS=ON", "JENNRICH_BENCH=ON"
    # pip's own ninja and Eigen have gone with its temporary environment.
    cmake(
        f"-S{root}",
        f"-B{folder}",
        "-UCMAKE_MAKE_PROGRAM",
        "-UEigen3_DIR",
        *(f"-D{o}" for o in (*options, *parts)),
    )
    cmake("--build", folder)
    return folder


def check_example(printed):
    found = np.array([re.findall(r"-?[\d.]+", line) for line in printed.splitlines()], float)
    expected = [[0.5, 4, 0, 0, 1, 0], [0.3, 0, 4, 0, -1, 0], [0.2, 0, 0, 4, 0, 2]]
    np.testing.assert_allclose(found, expected, atol=0.03)


@pytest.mark.parametrize("name", ["baseline", "avx2", "avx512"])
def test_the_cpp_tests_on_each_instruction_set(build, run, name):
    if name not in ("baseline", jr.instruction_set()) and jr.instruction_set() != "avx512":
        pytest.skip(f"this CPU has no {name}")
    printed = run(build / "cpp/tests/jennrich_tests", env=os.environ | {"JENNRICH_ISA": name})
    assert re.search(rf"on {name} kernels: \d+ passed, 0 failed", printed)


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("nm"), reason="needs x86 and nm")
def test_no_vector_code_can_reach_a_baseline_caller(build, run):
    objects = [path for path in build.rglob("*.o") if "_avx" in str(path.relative_to(build))]
    shared = [line for line in run("nm", "-C", *objects).splitlines() if " W " in line and "avx" not in line]
    assert len(objects) == 4 and not shared


def test_a_parent_projects_fast_math_does_not_reach_the_library(cmake, root, tmp_path):
    options = f"JENNRICH_SOURCE={root}", f"CMAKE_PREFIX_PATH={PACKAGES}", "CMAKE_CXX_FLAGS=-ffast-math"
    cmake(
        root / "cpp/examples",
        f"-B{tmp_path}",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        *(f"-D{o}" for o in options),
    )
    for entry in json.loads((tmp_path / "compile_commands.json").read_text()):
        last = re.findall(r"-f(?:no-)?fast-math", entry["command"])[-1]
        assert last == ("-ffast-math" if "mixture_means" in entry["file"] else "-fno-fast-math")


@pytest.mark.parametrize("flags", ["", "-O2 -march=native"])
def test_the_example_with_find_package(build, cmake, root, run, tmp_path, flags):
    cmake("--install", build, "--prefix", tmp_path / "installed")
    options = f"-DCMAKE_PREFIX_PATH={tmp_path / 'installed'}", f"-DCMAKE_CXX_FLAGS={flags}"
    cmake(root / "cpp/examples", f"-B{tmp_path}", *options)
    cmake("--build", tmp_path)
    check_example(run(tmp_path / "mixture_means"))
