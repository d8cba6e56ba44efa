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
import resource, numpy as np, scipy.sparse as sp, jennrich as jr
import jennrich.models.topics, jennrich.models.mixture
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


@linux_only
@pytest.mark.parametrize(
    "work",
    [
        "jr.Moments(300).update(iter([endless]))",
        "jr.CrossMoments((100, 100, 100)).update(endless)",
        "jr.Moments(300).update(da.ones(endless.shape, chunks=(10**6, -1)))",
        "jr.whiten(np.eye(3000) + np.minimum.outer(np.arange(3000.0), np.arange(3000.0)), 2000)",
        "jr.contract(np.ones((1, 6000, 6000)), None, np.broadcast_to(1.0, (6000, 20_000)), n_threads=1)",
    ],
)
def test_ctrl_c_stops_the_work_and_lets_the_process_end(python, work):
    code = f"""
import atexit, os, signal, threading, time, dask.array as da, numpy as np, jennrich as jr
endless = np.broadcast_to(np.ones(300), (10**7, 300))
def interrupt():
    start = time.process_time()
    while time.process_time() < start + 1: time.sleep(0.01)
    sent = time.process_time()
    atexit.register(lambda: print(time.process_time() - sent))
    os.kill(os.getpid(), signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt).start()
try:
    while True: {work}
except KeyboardInterrupt:
    pass
"""
    assert float(python(code, env=os.environ | {"OMP_NUM_THREADS": "2"})) < 2


@pytest.mark.parametrize(
    "work",
    [
        "jr.decompose(np.random.default_rng(0).random((60, 60, 60)), 30)",
        "jr.Moments(5).update(np.ones((100, 5)))",
        "jr.whiten(Operator(), 2)",
    ],
)
def test_the_process_may_end_while_a_daemon_thread_computes(python, work):
    python(f"""
import threading, time, numpy as np, jennrich as jr
class Operator:
    shape = 50, 50
    def __matmul__(self, block):
        time.sleep(0.001)
        return block
class SlowToGo:
    def __del__(self, sleep=time.sleep): sleep(0.3)
def work():
    while True: {work}
time.held = SlowToGo()
threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
""")


def test_a_thread_that_outlives_the_main_one_can_read_a_stream(python):
    code = """
import threading, numpy as np, jennrich as jr
def work():
    threading.main_thread().join()
    print(jr.Moments(2).update(iter([np.ones((3, 2)), np.ones((4, 2))])).n_samples)
threading.Thread(target=work).start()
"""
    assert python(code).strip() == "7"


@linux_only
@pytest.mark.parametrize("empty", ["jr.Moments(40)", "jr.CrossMoments((10, 20, 10))"])
def test_a_child_forked_during_an_update_gets_the_moments_from_before_it(python, empty):
    code = f"""
import os, signal, threading, time, numpy as np, jennrich as jr
rows = np.random.default_rng(0).random((200, 40))
m, expected = {empty}.update(rows), {empty}.update(rows).update(rows).central(3)
threading.Thread(target=m.update, args=(np.broadcast_to(rows[1], (10**13, 40)),), daemon=True).start()
while not m._lock.locked(): time.sleep(0.01)
time.sleep(0.2)
if not os.fork():
    signal.alarm(60)
    print(m.n_samples, (m.update(rows).central(3) == expected).all(), flush=True)
    os._exit(0)
os.wait()
"""
    assert python(code).split() == ["200", "True"]


@linux_only
@pytest.mark.parametrize("first", ["import jennrich", "pass"])
def test_a_dask_cluster_limits_its_workers_and_not_this_process(python, first):
    code = f"""
{first}
from distributed import Client, LocalCluster
def count():
    from jennrich import _core
    return _core.available_threads()
cluster = LocalCluster(host="127.0.0.1", dashboard_address=None, n_workers=1)
with cluster, Client(cluster) as client:
    print(count(), client.submit(count).result())
"""
    unlimited = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    alone = python("from jennrich import _core; print(_core.available_threads())", env=unlimited)
    assert python(code, env=unlimited).split() == [alone.strip(), "1"]


@linux_only
def test_a_refusal_counts_what_the_process_holds_already(python):
    code = """
import resource, numpy as np, jennrich as jr
model = jr.SphericalGaussianMixture(50).fit(np.random.default_rng(0).random((2000, 2)))
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
held = np.empty((3 << 30) - 4096 * int(open("/proc/self/statm").read().split()[0]), np.uint8)
for call in (
    lambda: jr.Moments(700),
    lambda: jr.decompose(np.broadcast_to(np.int8(1), (600, 600, 600)), 1),
    lambda: jr.unfold(np.broadcast_to(np.ones(600), (600, 600, 600)), 1),
    lambda: model.predict_proba(np.broadcast_to(0.0, (4_000_000, 2))),
    lambda: model.predict_proba(np.zeros((100_000, 2)) for _ in range(40)),
):
    try:
        call()
    except ValueError as error:
        print(error)
"""
    assert python(code, env=os.environ | {"OMP_NUM_THREADS": "1"}).count("GB of memory") == 5
