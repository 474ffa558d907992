import json
import sys

import pytest
import stacks
from binaries import (
    FROM_TORCH_2_1,
    NEW_ABI,
    SUFFIX,
    extension,
    flash_name,
    flash_wheel,
    large_wheel,
    record_hash,
    sha256,
    wheel,
)
from sandbox import TOOLS_SITE, write_files

EINOPS = {"einops-0.8.0-py3-none-any.whl": wheel("einops", "0.8.0", {"einops/__init__.py": ""}, ["torch", "tiny"])}
TINY = {"tiny-1-py3-none-any.whl": wheel("tiny", "1", {"tiny.py": ""})}


def offer(box, wheels):
    return "--no-publishers", "--find-links", write_files(box.folder / "wheels", wheels)


def test_from_a_server_with_dependencies(box, server, installer):
    contents = flash_wheel(requires=("torch>=99", "einops", "never; python_version < '3'", "nor; extra == 'dev'"))
    server.add_releases("Dao-AILab/flash-attention", [{"v2.7.9": {flash_name(): contents}}])
    server.add_releases(
        "mjun0812/flash-attention-prebuild-wheels", [{"v0.9.0": {flash_name("2.6.3", "cu124torch2.5"): b"x"}}]
    )
    server.add_page("/simple/einops/", EINOPS)
    server.add_page("/simple/tiny/", TINY)
    torch_before = {path: state for path, state in box.snapshot().items() if "torch" in path}

    report = box.json("install", exit=0)
    assert (report["changed"], report["installed"]) == (True, ["flash-attn==2.7.9", "einops==0.8.0", "tiny==1"])
    assert f"with {installer}" in report.stderr
    assert box.real_import("flash_attn, einops, tiny") == ""
    assert box.snapshot().items() >= torch_before.items()

    frozen = box.shell(f"{box.pip(installer)} freeze").stdout
    assert "@ https://github.com/Dao-AILab/flash-attention/releases/download/v2.7.9/flash_attn-2.7.9" in frozen
    origin = (box.site / "flash_attn-2.7.9.dist-info/direct_url.json").read_bytes()
    assert json.loads(origin)["archive_info"]["hashes"] == {"sha256": sha256(contents)}
    assert record_hash(origin) in (box.site / "flash_attn-2.7.9.dist-info/RECORD").read_text()

    before, requests = box.snapshot(), len(server.requests)
    assert box.json("install", exit=0)["changed"] is False
    assert (box.snapshot(), len(server.requests)) == (before, requests)


def test_another_build_of_the_same_version_is_replaced(box, installer):
    box.add(
        "flash_attn",
        "2.7.9",
        {
            "flash_attn/__init__.py": "import flash_attn_2_cuda",
            "flash_attn/gone/old.py": "",
            f"flash_attn_2_cuda{SUFFIX}": extension(uses=(NEW_ABI,)),
        },
    )
    assert box.json("install", *offer(box, {flash_name(): flash_wheel()}), exit=0)["changed"]
    assert box.real_import() == ""
    assert not (box.site / "flash_attn/gone").exists()


def test_a_working_install_stays_unless_asked(box):
    box.add_flash("2.7.0")
    source = offer(box, {flash_name(version): flash_wheel(version) for version in ("2.7.0", "2.7.9")})

    def changed(*arguments):
        return box.json("install", *source, *arguments, exit=0).get("installed")

    before = box.snapshot()
    assert changed() is None
    assert changed("--upgrade", "--dry-run") is None
    assert box.snapshot() == before
    assert changed("--upgrade") == ["flash-attn==2.7.9"]
    assert changed("--upgrade") is None
    assert changed("--reinstall") == ["flash-attn==2.7.9"]
    assert changed("flash_attn<2.7.5") == ["flash-attn==2.7.0"]
    assert [path.name for path in box.site.glob("flash_attn-*")] == ["flash_attn-2.7.0.dist-info"]


def test_an_upgrade_never_falls_back_to_an_older_version(box):
    box.add_flash("2.7.0")
    wheels = {flash_name(): flash_wheel(binary=extension(uses=(NEW_ABI,))), flash_name("2.6.3"): flash_wheel("2.6.3")}
    assert box.json("install", "--upgrade", *offer(box, wheels), exit=1)["changed"] is False


def test_a_linked_checkout_is_not_written_to(box):
    (box.site / "flash_attn").symlink_to(write_files(box.folder / "checkout", {"__init__.py": "edits = 1"}))
    assert box.json("install", box.save(flash_name(), flash_wheel()), exit=3)["error"]["code"] == "linked"
    assert (box.folder / "checkout/__init__.py").read_text() == "edits = 1"


def test_a_named_wheel_wins_over_limits_with_warnings(box):
    box.add("trainer", "1", requires=["flash-attn<2.7.5"])
    box.save("pip.py", "raise SystemExit('a stray file')")
    path = box.save(flash_name(), flash_wheel())
    assert box.json("install", f"flash-attn @ {path.as_uri()}", exit=0).codes("warning") == ["package.conflict"]


def test_a_dry_run_promises_only_what_would_work(box, server):
    assert "404" in box.json("install", "--dry-run", f"{server.url}/{flash_name()}", exit=3)["error"]["message"]
    path = box.save(flash_name(), flash_wheel(more={"torch/x.py": ""}))
    assert box.json("install", "--dry-run", path, exit=1).codes() == ["wheel.unsafe"]


def test_only_the_missing_need_of_a_working_install_is_added(box):
    box.add_flash(requires=["tiny"])
    assert "needs tiny" in box.json("check").says("package.not-installed")
    assert box.json("install", *offer(box, TINY), exit=0)["installed"] == ["tiny==1"]


def test_a_wheel_that_would_not_load_gives_way_to_the_next(box, server):
    mislabelled = large_wheel(uses=(NEW_ABI,))
    wheels = {flash_name(): mislabelled, flash_name("2.7.8"): b"", flash_name("2.7.0"): flash_wheel("2.7.0")}
    page = server.add_page("/wheels/", wheels)
    del server.routes[f"/wheels/{flash_name('2.7.8')}"]
    report = box.json("install", "--no-publishers", "--find-links", page, exit=0)
    assert report["match"]["wheel"]["version"] == "2.7.0"
    assert {"abi.cxx11", "wheel.not-found"} <= set(report.codes("warning"))
    assert server.bytes_sent < 2_000_000 < len(mislabelled) / 4


def test_a_snapshot_torch_tries_near_wheels_on_evidence(box):
    box.add_torch("2.6.0a0+df5bbc09d1.nv24.12")
    named_for_it = flash_wheel(binary=extension(uses=(FROM_TORCH_2_1,)))
    source = offer(box, {flash_name(label="cu12torch2.6cxx11abiFALSE"): named_for_it, flash_name(): flash_wheel()})
    assert box.json("install", *source, exit=0)["match"]["wheel"]["filename"] == flash_name()


def test_a_named_wheel_is_refused_unless_forced(box):
    path = box.save(flash_name(), flash_wheel(binary=extension(gpu=("sm_90",))))
    before = box.snapshot()
    assert box.json("install", path, exit=1).codes() == ["gpu.no-kernel"]
    assert box.snapshot() == before
    assert box.json("install", path, "--force", exit=0)["changed"]


def test_a_named_wheel_is_installed_once(box):
    path = box.save(flash_name(), flash_wheel())
    assert [box.json("install", path, exit=0)["changed"] for _ in range(2)] == [True, False]
    box.save(flash_name(), flash_wheel(code="other_build = True"))
    assert box.json("install", path, exit=0)["changed"]


@pytest.mark.parametrize(
    "path", ["torch/evil.py", f"flash_attn-2.7.9.data/data/lib/python3.{sys.version_info.minor}/site-packages/torch/x"]
)
def test_nothing_may_write_into_torch(box, path):
    before = box.snapshot()
    assert box.json("install", box.save(flash_name(), flash_wheel(more={path: ""})), "--force", exit=1).codes() == [
        "wheel.unsafe"
    ]
    assert box.snapshot() == before


def test_files_shared_with_another_distribution(box):
    shared = {"flash_attn/cute/__init__.py": "owner = 4"}
    box.add("flash_attn", "2.7.0", shared)
    box.add("flash_attn_4", "4.0", shared)
    assert box.json("install", box.save(flash_name(), flash_wheel()), exit=0).codes("warning") == []
    assert (box.site / "flash_attn/cute/__init__.py").exists()
    report = box.json("install", box.save(flash_name(), flash_wheel(more=dict.fromkeys(shared, "owner = 2"))), exit=0)
    assert "flash-attn-4==4.0" in report.says("package.conflict")


def test_conda_keeps_what_it_owns(box):
    box.add_flash("2.7.0", installer="conda")
    path = box.save(flash_name(), flash_wheel())
    assert box.json("install", path, exit=1).codes() == ["package.conda-owned"]
    assert box.json("install", path, "--force", exit=0)["changed"]


def test_a_copy_that_would_shadow_the_new_one(box):
    box.add_flash("2.7.0", site=box.folder / "other")
    report = box.json("install", box.save(flash_name(), flash_wheel()), exit=3, PYTHONPATH=str(box.folder / "other"))
    assert "would still be imported first" in report["error"]["message"]


def test_a_system_python_is_protected(bare):
    if not bare.json("check", "--python", sys._base_executable)["environment"]["python"]["externally_managed"]:
        pytest.skip("this Python is not managed by the system")
    user_site = bare.folder / "home/.local" / bare.site.relative_to(bare.prefix)
    bare.add_torch(site=user_site)
    for path in TOOLS_SITE.glob("pip*"):
        (user_site / path.name).symlink_to(path)
    install = ("install", bare.save(flash_name(), flash_wheel()), "--python", sys._base_executable)
    assert bare.json(*install, exit=3)["error"]["code"] == "externally-managed"
    bare.json(*install, "--break-system-packages", exit=0)
    assert (user_site / "flash_attn").is_dir()


def test_a_read_only_environment(box, mount):
    mount("--bind", "-o", "ro", box.prefix, box.prefix)
    assert box.json("install", box.save(flash_name(), flash_wheel()), exit=3)["error"]["code"] == "read-only"


def test_a_uv_project_is_warned(box):
    box.save("uv.lock", "")
    assert f"uv add --project {box.folder} 'flash-attn @ file://" in box.json(
        "install", box.save(flash_name(), flash_wheel()), exit=0
    ).says("uv.lock")


def test_a_wheel_that_the_project_has_locked_is_no_warning(box):
    box.save("uv.lock", '[[package]]\nname = "flash-attn"\nversion = "2.7.9"\n')
    name = flash_name().replace(flash_name().split("-")[1], "2.7.9")
    assert box.json("install", box.save(name, flash_wheel()), exit=0).codes("warning") == []


def test_a_first_torch_needs_no_leave(world, box, installer):
    world.publish(stacks.extension("flash_attn", "2.7.9", "2.5"))
    assert {"torch==2.5.1", "flash-attn==2.7.9"} < set(world.run("install")["installed"])
    assert box.real_import() == ""


def test_offline_needs_the_cache(box, server):
    assert box.json("install", "--offline", exit=3)["error"]["code"] == "offline"
    source = ("--no-publishers", "--find-links", server.add_page("/wheels/", {flash_name(): flash_wheel()}))
    box.json("download", "-d", "out", *source, exit=0)
    server.requests.clear()
    assert box.json("install", "--offline", *source, exit=0)["changed"]
    assert server.requests == []


def test_across_an_air_gap(box, server, installer):
    server.add_releases("someone/wheels", [{"v1": {flash_name(): flash_wheel(requires=("torch", "einops"))}}])
    server.add_page("/simple/einops/", EINOPS)
    server.add_page("/simple/tiny/", TINY)
    box.save("env.json", box.text("check", "--json").stdout)
    laptop = {"VIRTUAL_ENV": sys.prefix, "FA_DOCTOR_CACHE_DIR": str(box.folder / "laptop")}
    report = box.json(
        "download",
        "--env",
        "env.json",
        "-d",
        "wheels",
        "--no-publishers",
        "--github",
        "someone/wheels",
        exit=0,
        **laptop,
    )
    assert [each["path"].rpartition("/")[2] for each in report["files"]] == [flash_name(), *EINOPS, *TINY]
    assert box.shell("cd wheels; sha256sum --check SHA256SUMS").stdout.count(": OK") == 3

    server.requests.clear()
    install = ("install", "--offline", "--find-links", "wheels")
    for name in (*TINY, flash_name()):
        intact = (box.folder / "wheels" / name).read_bytes()
        box.save(f"wheels/{name}", intact + b"\0")
        assert box.json(*install, "--force", exit=3)["error"]["code"] == "hash"
        box.save(f"wheels/{name}", intact)
    assert len(box.json(*install, exit=0)["installed"]) == 3
    assert server.requests == []


def test_a_dry_run_shows_the_plan_that_the_install_carries_out(box, installer):
    sources = offer(box, {flash_name(): flash_wheel(requires=("tiny",)), **TINY})
    planned = box.json("install", "--dry-run", *sources, exit=0)["plan"]
    assert [(step["action"], step["package"]) for step in planned["steps"]] == [
        ("install", "flash-attn"),
        ("install", "tiny"),
    ]
    assert box.json("install", *sources, exit=0)["plan"] == planned


def test_another_package_is_not_held_to_flash_attns_oldest_gpu(box, installer):
    binary = extension(module="causal_conv1d_cuda", gpu=("sm_75",))
    files = {"causal_conv1d/__init__.py": "import causal_conv1d_cuda", f"causal_conv1d_cuda{SUFFIX}": binary}
    box.add_torch(code="sm_75 sm_80")
    path = box.save(flash_name("1.5.0").replace("flash_attn", "causal_conv1d"), wheel("causal_conv1d", "1.5.0", files))
    assert box.json("install", path, "--gpu", "T4", exit=0)["installed"] == ["causal-conv1d==1.5.0"]


def test_a_requirement_must_name_the_package_at_its_url(box):
    url = box.save(flash_name(), flash_wheel()).as_uri()
    assert "names other" in box.json("install", f"other @ {url}", exit=2)["error"]["message"]
