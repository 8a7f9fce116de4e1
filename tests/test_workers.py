"""Work gives the same results wherever it is done, and fails with a clear error."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from importlib import import_module

import pytest
from distributed import LocalCluster
from threadpoolctl import threadpool_info

import cmlang
from cmlang import workers as module
from cmlang.diagnostics import CmError, Source, Span, error
from cmlang.workers import Workers

DRAWS = """
samples = 20000
concept rain = 0.5
concept crop
concept price
concept income
rain -> crop : 0.2..0.8
crop -> price : tri(-0.9, -0.5, -0.3)
crop -> income : normal(0.6, 0.1)
price -> income : 0.4
scenario dry {
  hold rain = 0.1
  price -> crop : 0.1..0.3
}
"""
PANEL = """
samples = 20000
panel farmers { use "member*.csv" }
set rain = 0.5
scenario dry { hold rain = 0.1 }
"""
SHOP = """
rule = dendritic
periods = 1..2
samples = 200
concept adverts = 10
concept staff = 5
concept sales = 100
adverts -> sales : 1..3
staff -> sales : normal(4, 0.5)
goal grow {
  reach sales >= 120
  lever adverts step 0..10 cost 3
  lever staff step 0..5 cost 7
"""
WET = """
goal wet {
  reach crop >= 0.58
  lever rain in 0..1 cost 1
  confidence = 80%
  vary budget = 1, 2, 3
}
"""
MODELS = {
    "draws": DRAWS,
    "panel": PANEL,
    "goal sweep": SHOP + "vary budget = 10, 40, 60, 80\n}",
    "confidence sweep": SHOP + "vary confidence = 60%, 80%, 90%\n}",
    "panel goal sweep": PANEL.replace("20000", "200") + WET,
}


def local_cluster(size):
    return LocalCluster(
        n_workers=size,
        threads_per_worker=1,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as running:
        yield running.scheduler_address


@pytest.fixture
def sent(monkeypatch):
    """Sends even short work away, and counts the parcels that go to each kind of pool."""
    monkeypatch.setattr(module, "WORTH_STARTING_SECONDS", 0)
    monkeypatch.setattr("loky.cpu_count", lambda: 3)
    parcels = Counter()
    for pool in (module._Processes, module._Cluster):

        def counted(self, work, tasks, submit=pool.submit):
            parcels[type(self).__name__] += 1
            return submit(self, work, tasks)

        monkeypatch.setattr(pool, "submit", counted)
    return parcels


@pytest.fixture(params=["processes", "cluster"])
def workers(request, sent):
    address = request.getfixturevalue("cluster") if request.param == "cluster" else None
    with Workers(2, address) as opened:
        yield opened
    assert sent


@pytest.mark.parametrize("name", MODELS)
def test_results_do_not_depend_on_the_workers(name, sent, cluster, tmp_path):
    for member, weight in enumerate([0.2, 0.5, 0.9]):
        lines = f"from,to,weight\nrain,crop,{weight}\ncrop,income,{1.1 - weight:.1f}\n"
        (tmp_path / f"member{member}.csv").write_text(lines)
    (tmp_path / "model.cm").write_text(MODELS[name])
    model = cmlang.load(tmp_path / "model.cm")
    here = model.run(jobs=1).to_json()
    assert not sent
    assert '"spread"' in here
    assert model.run(jobs=3 if name == "draws" else 2).to_json() == here
    assert model.run(cluster=cluster).to_json() == here
    assert sent.keys() == {"_Processes", "_Cluster"}


def test_calls_may_nest_here_and_away(workers):
    def row(first):
        return list(workers.map(lambda second: (first * second, os.getpid()), range(4), "Inner"))

    rows = list(workers.map(row, range(5), "Outer"))
    assert [[value for value, _ in row] for row in rows] == [[a * b for b in range(4)] for a in range(5)]
    assert [rows[0][0][1] == os.getpid(), rows[0][3][1] == os.getpid()] == [True, False]
    assert rows[4][0][1] == rows[4][3][1] != os.getpid()


def test_only_the_outermost_call_reports_progress():
    told = []
    with Workers(1, progress=lambda *stage: told.append(stage)) as workers:
        list(workers.map(lambda _: list(workers.map(abs, range(3), "Inner")), range(2), "Outer"))
    assert told == [("Outer", done, 2) for done in range(3)]


def test_the_first_error_comes_back_whole_after_the_results_before_it(workers):
    place = Span(Source("long.cm", "# a remark\n" * 5000 + "a -> b : 2"), 55_009, 55_010)

    def work(task):
        if task >= 30:
            raise error(f"task {task} is wrong", place, "mend it")
        return task

    results = []
    with pytest.raises(CmError) as caught:
        results.extend(workers.map(work, range(60), "Failing"))
    assert results == list(range(30))
    assert str(caught.value) == str(error("task 30 is wrong", place, "mend it"))
    assert list(workers.map(abs, range(5), "Going on")) == list(range(5))


def test_blas_has_one_thread_during_the_work_alone(workers):
    def threads(_):
        import scipy.linalg  # noqa: F401

        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    before = threads(0), dict(os.environ)
    assert list(workers.map(threads, range(4), "Counting")) == [{1}] * 4
    assert (threads(0), dict(os.environ)) == before


def dying_once(mark):
    parent = os.getpid()

    def work(task):
        if task == 25 and os.getpid() != parent and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.005)
        return task**2

    return work


def test_a_cluster_that_loses_a_worker_loses_no_result(cluster, tmp_path):
    with Workers(cluster=cluster) as workers:
        results = list(workers.map(dying_once(tmp_path / "died"), range(60), "Squaring"))
    assert (tmp_path / "died").exists()
    assert results == [task**2 for task in range(60)]


def test_a_killed_process_is_an_error(sent, tmp_path):
    with Workers(2) as workers, pytest.raises(CmError, match="worker process was stopped"):
        list(workers.map(dying_once(tmp_path / "died"), range(60), "Squaring"))


def test_work_stays_here_if_no_process_can_start(sent, monkeypatch):
    def refuse(*_, **__):
        raise OSError("no shared memory")

    monkeypatch.setattr("loky.ProcessPoolExecutor", refuse)
    with Workers(2) as workers:
        assert list(workers.map(abs, range(9), "Counting")) == list(range(9))
    assert not sent


def test_a_missing_dask_is_an_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(CmError, match=r"needs Dask[\s\S]*pip install"):
        cmlang.loads(DRAWS).run(cluster="unused")


def test_a_closed_port_or_a_bad_address_is_an_error(monkeypatch):
    monkeypatch.setattr(module, "_CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
    for given in (address, f"nonsense://{address}"):
        with pytest.raises(CmError, match=f"no cluster answers at {given}"):
            cmlang.loads(DRAWS).run(cluster=given)
    with pytest.raises(CmError, match="address is empty"):
        cmlang.loads(DRAWS).run(cluster="")


def test_a_cluster_with_no_workers_is_an_error(monkeypatch):
    monkeypatch.setattr(module, "_CONNECT_SECONDS", 0.5)
    with local_cluster(0) as empty, pytest.raises(CmError, match="has no workers"):
        cmlang.loads(DRAWS).run(cluster=empty.scheduler_address)


def test_a_cluster_that_stops_is_an_error(monkeypatch):
    monkeypatch.setattr(module, "_CONNECT_SECONDS", 0.5)
    with local_cluster(1) as brief, Workers(cluster=brief.scheduler_address) as workers:
        results = workers.map(time.sleep, [0.02] * 200, "Waiting")
        next(results), next(results)
        brief.close()
        with pytest.raises(CmError, match="has stopped answering"):
            list(results)


def test_a_cluster_that_lacks_the_code_is_an_error(cluster, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def work(task):\n    return task\n")
    monkeypatch.syspath_prepend(tmp_path)
    with Workers(cluster=cluster) as workers, pytest.raises(CmError, match="cannot load the work"):
        list(workers.map(import_module("only_here").work, range(5), "Loading"))


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import cmlang, cmlang.workers, loky, resource\n"
        "cmlang.workers.WORTH_STARTING_SECONDS, loky.cpu_count = 0, lambda: 2\n"
        "print('started')\n"
        f"model = cmlang.loads({DRAWS!r})\n"
        "print(model.run().to_json() == model.run(jobs=1).to_json())\n"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime > 0.05)\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)
    assert (done.stdout.split(), done.stderr, done.returncode) == (["started", "True", "True"], "", 0)
