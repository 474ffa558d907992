"""Logs as people and programs store them."""

import bz2
import gzip
import json
import lzma
import os
import random
import signal
import time
import zipfile

import pytest
from logs import NINJA, labelled
from sandbox import ROOT, Sandbox, finish

STAMP = "2026-01-05T10:00:00.1234567Z"


def records(make):
    return lambda log: "".join(json.dumps(make(line)) + "\n" for line in log.split("\n"))


def in_pieces(log):
    """Container runtimes cut long lines; here every line is long."""
    for line in log.split("\n"):
        starts = range(0, max(len(line), 1), 50)
        yield from ((line[start : start + 50], start == starts[-1]) for start in starts)


def notebook(*outputs, **options):
    code = ["import flash_attn_2_cuda as kernels\n", "print('CUDA error: no kernel image is available')"]
    picture = {"data": {"image/png": "iVBORw0KGgo" * 9000}, "metadata": {}, "output_type": "display_data"}
    cell = {"cell_type": "code", "execution_count": 1, "metadata": {}, "outputs": [picture, *outputs], "source": code}
    return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, **options)


def stream(log):
    return {"name": "stderr", "output_type": "stream", "text": log.splitlines(keepends=True)}


def traceback(log):
    name, _, value = log.strip().split("\n")[-1].partition(": ")
    lines = [f"\x1b[0;31m{line}\x1b[0m" for line in log.split("\n")]
    return {"ename": name, "evalue": value, "output_type": "error", "traceback": lines}


docker = records(lambda line: {"log": line + "\n", "stream": "stderr", "time": STAMP})
structured = records(lambda line: {"asctime": "2026-01-05 10:00:00", "level": "error", "message": line, "pid": 7})
LINE_FOR_LINE = {
    "Compose": labelled("vllm-1  | "),
    "Compose, coloured and named": labelled(f"\x1b[36mtrainer  | \x1b[0m{STAMP} "),
    "docker build": labelled("#12 34.56 "),
    "CRI": labelled(f"{STAMP} stderr F "),
    "kubectl": labelled(f"[pod/vllm-7d9c6b5f4-x2x9z/server] {STAMP} "),
    "journald": labelled("Jan 05 10:00:00 gpu1 pip[123]: "),
    "journald, ISO": labelled("2026-01-05T10:00:00+0000 gpu-box python3.11[123]: "),
    "syslog": labelled("Jan  5 10:00:00 gpu1 python: "),
    "Actions": labelled(f"{STAMP} "),
    "gh run view": labelled(f"build (3.11, cu124)\tInstall flash-attn\t{STAMP} "),
    "stacked": labelled(f"test\tUp\t{STAMP} node1: Jan 05 10:00:00 gpu1 docker[9]: web_1  | {STAMP} "),
    "json-file": docker,
    "structured": structured,
    "structured in json-file": lambda log: docker(structured(log)[:-1]),
    "structured in kubectl": lambda log: labelled(f"[pod/a/b] {STAMP} ")(structured(log)[:-1]),
    "journald as JSON": records(lambda line: {"_CMDLINE": "python train.py", "MESSAGE": [*line.encode()] or ""}),
    "gzip": lambda log: gzip.compress(log.encode()),
    "gzipped UTF-16": lambda log: gzip.compress(log.encode("utf-16")),
}
ON_OTHER_LINES = {
    "one record": lambda log: json.dumps({"level": "error", "msg": "it failed", "exc_info": log}),
    "repeating record": lambda log: json.dumps({"text": log[-3000:], "record": {"message": log[-3000:]}}),
    "rsyslog": lambda log: "Jan  5 10:00:00 gpu1 python[1]: " + log.replace("\n", "#012"),
    "CRI in pieces": lambda log: "".join(f"{STAMP} stdout {'PF'[last]} {text}\n" for text, last in in_pieces(log)),
    "json-file in pieces": lambda log: (
        docker("start") + "".join(json.dumps({"log": text + "\n" * last}) + "\n" for text, last in in_pieces(log))
    ),
    "notebook output": lambda log: notebook(stream(log), indent=1, ensure_ascii=False),
    "notebook traceback": lambda log: notebook(traceback(log), indent=1),
    "notebook on one line": lambda log: notebook(traceback(log)),
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """A way to explain a log, and each sample log with its findings."""
    sandbox = Sandbox(tmp_path_factory.mktemp("samples"))

    def explain(log):
        return json.loads(sandbox.text("explain", sandbox.save("log", log), "--json").stdout)["findings"]

    logs = [json.loads(line)["log"] for line in (ROOT / "tests/data/logs/cases.jsonl").read_text().splitlines()]
    return explain, {log: explain(log) for log in logs}


@pytest.mark.slow
@pytest.mark.parametrize("form", [*LINE_FOR_LINE, *ON_OTHER_LINES])
def test_a_stored_log_gives_the_findings_of_the_clean_one(samples, form):
    explain, expected = samples
    ignored = {} if form in LINE_FOR_LINE else {"line": 0}
    for log, findings in expected.items():
        found = explain((LINE_FOR_LINE | ON_OTHER_LINES)[form](log))
        assert [each | ignored for each in found] == [each | ignored for each in findings], log


def test_a_finding_names_the_line_of_the_file(bare):
    saved = notebook(stream("one\ntwo\n"), traceback("Traceback (most recent call last)\n" + NINJA), indent=1)
    line = bare.json("explain", input=saved, exit=0).finding("build.ninja")["line"]
    assert "31mRuntimeError: Ninja" in saved.split("\n")[line - 1]
    log = json.dumps({"message": "  step\n" * 50_000}) + "\nplain\n" + json.dumps({"message": "  a\n  b\n  " + NINJA})
    assert bare.json("explain", input=log, exit=0).finding("build.ninja")["line"] == 3
    assert "No known failure in 1 line." in bare.text("explain", input=notebook(stream("a\nb\n"))).stdout


@pytest.mark.parametrize(
    "log",
    [
        '{"message": "cut short\n' + NINJA,
        '{"message": "' + NINJA,
        '{"loss": 0.5} ' + NINJA,
        '{"message": "File "train.py" says ' + NINJA.strip() + '"}',
        "void f()\n{\n" + NINJA,
        json.dumps({"a field of our own": NINJA}),
        json.dumps({"message": "é" * 100_000 + NINJA}),
        json.dumps({"ename": "RuntimeError", "evalue": NINJA[14:], "traceback": []}),
        "\0" * 5000 + NINJA,
    ],
    ids=range(9),
)
def test_no_message_is_lost_in_odd_records(bare, log):
    assert bare.json("explain", input=log, exit=0).codes() == ["build.ninja"]


def test_the_level_of_a_record_counts(bare):
    log = json.dumps({"level": "warning", "message": "x.so: undefined symbol: _ZN3c104cuda9SetDeviceEi"})
    assert [each["severity"] for each in bare.json("explain", input=log)["findings"]] == ["warning"]


def test_files_that_are_not_text_are_named(bare):
    with zipfile.ZipFile(bare.folder / "logs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log", NINJA)
    packed = gzip.compress(b"all is well\n" * 100)
    for contents, said in (
        (lzma.compress(NINJA.encode()), "xz -dc"),
        (bz2.compress(NINJA.encode()), "bzip2 -dc"),
        ((bare.folder / "logs.zip").read_bytes(), "unzip -p"),
        (random.Random(1).randbytes(9000), "binary data"),
        (packed[:-12], "cut short"),
        (packed[:-8] + bytes(8), "damaged gzip file"),
    ):
        for command in (["explain"], ["match", "--env"]):
            assert said in bare.json(*command, bare.save("file", contents), exit=2)["error"]["message"]


def test_a_gzip_file_that_is_still_being_written_is_read(bare):
    packed = gzip.compress(b"start\n") + gzip.compress(NINJA.encode())[:-8]
    report = bare.json("explain", bare.save("log.gz", packed), exit=0)
    assert report.finding("build.ninja")["line"] == 2
    assert "cut short" in report.stderr


def test_waiting_for_a_pipe_can_be_interrupted(bare):
    os.mkfifo(bare.folder / "pipe")
    process = bare.start("explain", "pipe")
    with open(bare.folder / "pipe", "w") as pipe:
        pipe.write("step\n" * 30_000)  # more than a pipe holds, so the program is reading by now
        pipe.flush()
        while process.poll() is None:
            process.send_signal(signal.SIGTERM)
            time.sleep(0.05)
    finish(process, 143)
