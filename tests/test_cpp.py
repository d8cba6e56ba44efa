"""Builds the C++ library without Python, runs its tests, and embeds it outside the tree."""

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
def build(cmake, root, tmp_path_factory):
    """One build serves every test: the example's, with the library as a subdirectory."""
    folder = tmp_path_factory.mktemp("cpp")
    shutil.copytree(root / "cpp/examples", folder / "source")
    options = "BUILD_TYPE=Release", f"PREFIX_PATH={PACKAGES}", f"INSTALL_PREFIX={folder / 'installed'}"
    own = f"SOURCE={root}", "TESTS=ON", "BENCH=ON", f"WERROR={'CI' in os.environ}"
    cmake(
        folder / "source",
        f"-B{folder}",
        *(f"-DCMAKE_{o}" for o in options),
        *(f"-DJENNRICH_{o}" for o in own),
    )
    cmake("--build", folder, "--target", "install")
    return folder


def check_example(printed):
    found = np.array([re.findall(r"-?[\d.]+", line) for line in printed.splitlines()], float)
    expected = [[0.5, 4, 0, 0, 1, 0], [0.3, 0, 4, 0, -1, 0], [0.2, 0, 0, 4, 0, 2]]
    np.testing.assert_allclose(found, expected, atol=0.03)


@pytest.mark.parametrize("name", ["baseline", "avx2", "avx512"])
def test_the_cpp_tests_on_each_instruction_set(build, run, name):
    if name not in ("baseline", jr.instruction_set()) and jr.instruction_set() != "avx512":
        pytest.skip(f"this CPU has no {name}")
    printed = run(build / "jennrich/cpp/tests/jennrich_tests", env=os.environ | {"JENNRICH_ISA": name})
    assert re.search(rf"on {name} kernels: \d+ passed, 0 failed", printed)


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("nm"), reason="needs x86 and nm")
def test_no_vector_code_can_reach_a_baseline_caller(build, run):
    objects = [path for path in build.rglob("*.o") if "_avx" in str(path.relative_to(build))]
    shared = [line for line in run("nm", "-C", *objects).splitlines() if " W " in line and "avx" not in line]
    assert len(objects) == 3 and not shared


def test_the_example_with_add_subdirectory(build, run):
    check_example(run(build / "mixture_means"))


@pytest.mark.parametrize("flags", ["", "-O2 -march=native"])
def test_the_example_with_find_package(build, cmake, run, tmp_path, flags):
    cmake(
        build / "source",
        f"-B{tmp_path}",
        f"-DCMAKE_PREFIX_PATH={build / 'installed'}",
        f"-DCMAKE_CXX_FLAGS={flags}",
    )
    cmake("--build", tmp_path)
    check_example(run(tmp_path / "mixture_means"))
