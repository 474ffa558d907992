import io
import random
import zipfile

import pytest
from binaries import EXTENSION, FROM_TORCH_2_1, NEW_ABI, TAG, extension, flash_name, flash_wheel, large_wheel, wheel


def test_a_wheel_that_lies(box):
    report = box.json("inspect", box.save(flash_name(), flash_wheel(binary=extension(uses=(NEW_ABI,)))), exit=1)
    (needs,) = report["inspection"]["libraries"]
    assert (needs["cxx11_abi"], needs["cuda_major"], needs["architectures"]) == (True, 12, ["sm_80", "sm_90"])
    assert (report.codes(), report["inspection"]["loads"]) == (["abi.cxx11"], False)
    assert "its name says the old C++ ABI" in report.says("wheel.mislabelled")


def test_evidence_outranks_the_name(box):
    path = box.save(flash_name(label="cu12torch2.1cxx11abiFALSE"), flash_wheel())
    assert box.json("inspect", path, exit=0)["inspection"]["loads"] is True
    assert "Loads here: yes" in box.text("inspect", box.save(EXTENSION, extension())).stdout


def test_against_a_described_machine(bare):
    path = bare.save(flash_name(), flash_wheel())
    machine = ("--python-version", f"3.{TAG[3:]}", "--torch")
    assert bare.json("inspect", path, *machine, "2.8.0+cu128", exit=1).codes() == ["abi.cxx11"]
    assert "loads" not in bare.json("inspect", path, *machine, "2.5.1+cu124", exit=0)["inspection"]


def test_a_partial_name_field_by_field(bare):
    name = "flash_attn-2.8.0+cu124torch2.4cxx11abiFALSE-cp310"
    report = bare.json("inspect", name, "--python-version", "3.10", "--torch", "2.5.1+cu124", exit=1)
    fits = {each["field"]: each["fits"] for each in report["inspection"]["fields"] if "fits" in each}
    assert fits == {"python": True, "torch": False, "cuda": True, "abi": True}
    known_lie = "flash_attn-2.8.3+cu12torch2.6cxx11abiFALSE"
    assert bare.json("inspect", known_lie, "--python-version", "3.10", "--torch", "2.6.0+cu124").codes() == [
        "abi.cxx11"
    ]


def test_a_url_costs_a_few_megabytes(box, server):
    contents = server.routes[f"/{flash_name()}"] = large_wheel(uses=(FROM_TORCH_2_1,))
    report = box.json("inspect", f"{server.url}/{flash_name()}", exit=1)
    assert report.codes() == ["abi.torch-version"]
    assert report["inspection"]["libraries"][0]["architectures"] == ["sm_80", "sm_90"]
    assert server.bytes_sent <= 5_000_000 < len(contents) / 2


def test_a_url_answers_unknown_where_it_cannot_tell(box, server):
    contents = server.routes[f"/{flash_name()}"] = large_wheel()
    assert "loads" not in box.json("inspect", f"{server.url}/{flash_name()}", exit=0)["inspection"]
    server.routes[f"/{flash_name()}"] = lambda request: request.serve(contents, ranges=False)
    assert (
        "does not serve ranges"
        in box.json("inspect", f"{server.url}/{flash_name()}", exit=0)["inspection"]["limitation"]
    )


@pytest.mark.parametrize(
    ("contents", "said"),
    [
        (lambda: b"", "not a zip"),
        (lambda: b"<html>Sign in</html>", "HTML page"),
        (lambda: flash_wheel()[:-30], "cut short"),
        (lambda: flash_wheel(more={"../../escape.py": ""}), "unsafe path"),
        (lambda: flash_wheel(more={"/etc/escape": ""}), "unsafe path"),
        (lambda: flash_wheel("2.7.0"), "its METADATA 2.7.0"),
        (lambda: wheel("other", "2.7.9", {}), "its METADATA other"),
        (lambda: flash_wheel(binary=extension()[:3000]), "truncated"),
    ],
)
def test_malformed_wheels(box, contents, said):
    assert said in box.json("inspect", box.save(flash_name(), contents()), exit=1).says("wheel.malformed")


def test_zip64(box, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 0)
    contents = flash_wheel()
    assert b"PK\x06\x06" in contents
    assert zipfile.ZipFile(io.BytesIO(contents)).testzip() is None
    assert box.json("inspect", box.save(flash_name(), contents), exit=0)["inspection"]["loads"] is True


def test_damage_never_crashes(box):
    chance = random.Random(7)
    outcomes = set()
    for name, original in [(flash_name(), flash_wheel()), (EXTENSION, extension())] * 15:
        damaged = bytearray(original)
        for _ in range(8):
            damaged[chance.randrange(min(len(damaged), 2000))] = chance.randrange(256)
        outcomes.add(box.json("inspect", box.save(name, bytes(damaged)))["exit_code"])
    assert outcomes - {0} == {1}
