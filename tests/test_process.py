"""How the library behaves as part of a process. Each test has an interpreter of its own."""

import os
import sys

import numpy as np
import pytest

import jennrich as jr

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits, signals and /proc")


def test_importing_loads_only_numpy(python):
    loaded = python("import sys, jennrich; print(*sys.modules)").split()
    assert "numpy" in loaded and not {"scipy", "sklearn", "pyarrow", "dask", "matplotlib"} & set(loaded)


def test_every_instruction_set_gives_the_same_models(python):
    code = """
import jennrich as jr, planted
print(jr.instruction_set())
print(*jr.decompose(planted.tensor((20, 30, 40), 5, 0.1)[0], 5).weights)
print(*jr.SphericalGaussianMixture(4).fit(planted.mixture(9000, 11, 4)[0]).covariances_)
print(*jr.LatentDirichletAllocation(4).fit(planted.corpus(3000, 200, 4)[0]).doc_topic_prior_)
"""
    names = ["baseline", "avx2", "avx512"]
    results = {}
    for name in names[: names.index(jr.instruction_set()) + 1]:
        used, *numbers = python(code, env=os.environ | {"JENNRICH_ISA": name}).split()
        results[used] = np.array(numbers, float)
        np.testing.assert_allclose(results[name], results["baseline"], rtol=1e-2)


def test_an_unknown_instruction_set_is_refused(python):
    with pytest.raises(AssertionError, match="supports only: baseline"):
        python("import jennrich; jennrich.instruction_set()", env=os.environ | {"JENNRICH_ISA": "other"})


def test_omp_num_threads_is_a_limit(python):
    code = "from jennrich import _core; print(_core.available_threads())"
    assert python(code, env=os.environ | {"OMP_NUM_THREADS": "1"}).strip() == "1"


@linux_only
def test_a_fit_works_after_a_fork(python):
    code = """
import multiprocessing, jennrich as jr, planted
def fit():
    return list(jr.SphericalGaussianMixture(3, n_threads=2).fit(planted.mixture(100_000, 8, 3)[0]).weights_)
before = fit()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(fit) == before)
"""
    assert python(code).strip() == "True"


@linux_only
def test_another_thread_can_run_and_interrupt_endless_work(python):
    code = """
import os, signal, threading, numpy as np, jennrich as jr
m = jr.Moments(40).update(np.eye(40))
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    m.update(np.broadcast_to(np.ones(40), (10**13, 40)))
except KeyboardInterrupt:
    print(m.n_samples)
"""
    assert python(code).strip() == "40"


@linux_only
def test_input_past_the_limits_is_refused_under_a_memory_cap(python):
    code = """
import resource, numpy as np, scipy.sparse as sp, jennrich as jr, jennrich.topics, jennrich.mixture
resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
tall, wide = np.ones((50_000, 1)), sp.csr_array(([3], [0], [0, 1]), (1, 2**31 - 1))
for call in (
    lambda: jr.Moments(2000),
    lambda: jr.khatri_rao(tall, tall),
    lambda: jr.decompose(np.ones((3, 3, 3)), 100_000),
    lambda: jr.contract(np.ones((1, 1, 1)), tall.T, tall.T),
    lambda: jr.LatentDirichletAllocation(10).fit(wide),
    lambda: jr.LatentDirichletAllocation(10**5).fit(np.ones((2, 10**4))),
    lambda: jr.SphericalGaussianMixture(1).fit(np.eye(3)).sample(10**9),
):
    try:
        call()
    except ValueError as error:
        print(error)
"""
    assert python(code, env=os.environ | {"OMP_NUM_THREADS": "1"}).count("GB of memory") == 7


@linux_only
@pytest.mark.parametrize(
    ("work", "most_megabytes"),
    [
        ("model.predict(np.broadcast_to(rows[0], (14_000_000, 20)))", 14 * 8 + 30),
        ("model.fit(lambda: (rows for _ in range(300)))", 150),
        ("jr.decompose(T, 5)", 20),
    ],
)
def test_memory_does_not_grow_with_the_data(python, work, most_megabytes):
    code = f"""
import re, numpy as np, jennrich as jr, planted
def kilobytes(field):
    return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
rows, T = planted.mixture(20_000, 20, 10)[0], planted.tensor((250, 250, 250), 5, 0.1)[0]
model = jr.SphericalGaussianMixture(10, n_threads=2).fit(rows)
before = kilobytes("VmRSS")
{work}
print((kilobytes("VmHWM") - before) // 1024)
"""
    assert int(python(code, env=os.environ | {"OMP_NUM_THREADS": "2"})) < most_megabytes
