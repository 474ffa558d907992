"""The reports of several nodes, as launchers print them."""

import gzip
import json
import resource

import pytest
from logs import NINJA, labelled
from sandbox import ROOT, read_report, run_doctor

REPORT = json.dumps(json.loads((ROOT / "tests/data/report-schema-1.json").read_text()), indent=2)
MPIRUN_FAILURE = "-" * 74 + "\nmpirun was unable to launch the specified application\n\nExecutable: x\nNode: gpu2\n"


@pytest.mark.parametrize(
    ("label", "rest", "named"),
    [
        ("0: ", "1: slurmstepd: error: execve(): fa-doctor: No such file or directory\n", "rank 1: slurmstepd: error"),
        ("0: ", "srun: error: gpu2: tasks 1-2: Killed\n", "gpu2 (rank 1), gpu2 (rank 2) gave no report"),
        ("0: ", '1: {"error": {"message": "no such interpreter"}}\n', "rank 1: no such interpreter"),
        ("", "srun: error: gpu2: task 1: Exited with exit code 2\n", "gpu2: Exited with exit code 2"),
        ("", "ssh: connect to host gpu2 port 22: No route to host\n", "connect to host gpu2"),
        ("gpu1: ", "pdsh@login: gpu2: ssh exited with exit code 255\n", "gpu2: ssh exited"),
        ("gpu1: ", "clush: gpu2: exited with exit code 127\n", "gpu2: exited"),
        ("[1,0]<stdout>:", "[1,1]<stderr>:Illegal instruction\n", "rank 1: Illegal instruction"),
        ("[1,0]<stdout>:", MPIRUN_FAILURE, "gpu2: mpirun could not start"),
        ("[0] ", "[1] sh: fa-doctor: not found\n", "rank 1: sh: fa-doctor: not found"),
    ],
    ids=range(10),
)
def test_a_node_without_a_report_is_named(bare, label, rest, named):
    nodes = bare.save("nodes", labelled(label)(REPORT) + rest)
    for command in (["match"], ["check"], ["explain", bare.save("log", NINJA)]):
        report = bare.json(*command, "--env", nodes)
        assert "probe.failed" in report.codes("warning")
        assert named in report.says("probe.failed")


@pytest.mark.parametrize(
    ("label", "rest"),
    [
        ("0: ", "srun: job 7 queued and waiting for resources\nsrun: error: gpu1: task 0: Exited with exit code 1\n"),
        ("gpu1: ", "gpu1: Welcome!\nWarning: Permanently added 'gpu1'\npdsh@login: gpu1: ssh exited with exit code 1"),
        ("[1,0]<stdout>:", "[1,0]<stderr>:bash: warning: setlocale\n"),
        ("", "Quota: 80% used\n"),
    ],
    ids=range(4),
)
def test_a_launchers_chatter_is_no_failed_node(bare, label, rest):
    nodes = bare.save("nodes.gz", gzip.compress((labelled(label)(REPORT) + rest).encode()))
    assert "probe.failed" not in bare.json("match", "--env", nodes).codes("warning")


def test_real_pdsh_with_a_node_that_lacks_the_program(bare):
    bare.save("report", REPORT + "\n")
    run = "pdsh -R exec -w 'node[1-3]' sh -c 'if [ %h = node2 ]; then no-doctor; else cat report; fi' > nodes 2>&1"
    bare.shell(run)
    report = bare.json("match", "--env", "nodes")
    assert [node["node"] for node in report["nodes"]] == ["node1", "node3"]
    assert report.finding("probe.failed")["summary"].startswith("node2 gave no report")


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: '{"a":[' + "0," * 20_000_000 + "0]}", "16 MB for one report"),
        (lambda: '{"a":[' + "[{}," * 30 + "[" + "[]," * 5_100_000, "10 million JSON values"),
        (lambda: "".join(f"n{number}: x\n" for number in range(110_000)), "100000 nodes"),
    ],
    ids=range(3),
)
def test_limits_of_saved_reports(bare, make, said):
    def limit_memory():
        if not any(name.endswith("SAN_OPTIONS") for name in bare.variables):  # the sanitizers reserve terabytes
            resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    done = run_doctor(["match", "--env", "-", "--json"], bare.variables, input=make(), preexec_fn=limit_memory)
    assert said in read_report(done, 2)["error"]["message"]


def test_nodes_that_differ_are_told_to_agree(bare):
    nodes = (*bare.node("old", "2.5.1+cu124", "--gpu", "A100"), *bare.node("new", "2.10.0+cu128", "--gpu", "A100"))
    shown = bare.text("match", *nodes).stdout
    assert "go without" not in shown
    assert "give the nodes one Python and one torch; `fa-doctor plan`" in shown.splitlines()[-1]
    assert bare.json("plan", "flash-attn", *nodes, exit=0)["plan"]["complete"]
