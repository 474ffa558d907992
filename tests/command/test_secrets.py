"""No secret reaches the output or the disk, and nothing else is masked."""

import base64
import json
import os
from pathlib import Path

import pytest
from binaries import flash_name, flash_wheel, sha256, wheel

MACHINE = ("--python-version", "3.11", "--torch", "2.6.0+cu124")
SECRET = "S3CRET"
TAIL = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5"


def everything_shown(sandbox, *arguments, **options):
    runs = [sandbox.text(*arguments, *more, **options) for more in (["-v"], ["--json"])]
    assert all(0 <= done.returncode <= 3 and done.stdout + done.stderr for done in runs)
    return "".join(done.stdout + done.stderr for done in runs)


def quoted(sandbox, words):
    """What explain shows of a failing line that holds these words."""
    step = f"/bin/sh -c {words} pip install x"
    log = f'ERROR: failed to solve: process "{step}" did not complete successfully: exit code: 137'
    shown = everything_shown(sandbox, "explain", input=log)
    assert "exit code: 137" in shown
    return shown


@pytest.mark.parametrize(
    ("words", "masked"),
    [
        ("HF_TOKEN=@", "HF_TOKEN=****"),
        ("export AWS_SECRET_ACCESS_KEY='a @ b' &&", "AWS_SECRET_ACCESS_KEY='****' &&"),
        ('--build-arg DB_PASS=\\"a @\\"', 'DB_PASS=\\"****\\"'),
        ("PGPASSWORD=a&@", "PGPASSWORD=****"),
        ("WANDB_API_KEY: @", "WANDB_API_KEY: ****"),
        ("{'accessToken': '@', 'a': 1}", "{'accessToken': '****', 'a': 1}"),
        ("login(token='@')", "login(token='****')"),
        ("twine --password @ -v", "--password **** -v"),
        ("vllm --api-key=@", "--api-key=****"),
        ("['--hf-token', '@']", "['--hf-token', '****']"),
        ("curl -H 'Authorization: Bearer @' -O", "'Authorization: Bearer ****' -O"),
        ("curl -u me:@ -O", "-u me:**** -O"),
        (f"echo hf_@{TAIL}", "echo ****"),
        (f"echo ghp_@{TAIL} pypi-AgE@{TAIL} sk-proj-@{TAIL}", "echo **** **** ****"),
        (f"echo eyJ{TAIL}.@.@", "echo ****"),
        (f"-c https://conda.example.org/t/ab-@{TAIL}/main", "/t/****/main"),
        ("GET /simple/?a=1&access_token=@&b=2", "?a=1&access_token=****&b=2"),
        ("https://example.org/x.whl?sig=@#sha256=abc", "?sig=****#sha256=abc"),
    ],
)
def test_secrets_in_a_log_are_masked(bare, words, masked):
    shown = quoted(bare, words.replace("@", SECRET))
    assert SECRET not in shown
    assert masked in shown


@pytest.mark.parametrize("login", ["me:{}", "me:1/{}", "me:a#{}", "me:a?{}", "me:a@b/{}", 'me:a"{}', "me@corp.org:{}"])
@pytest.mark.parametrize("scheme", ["https://", "git+ssh://", "", "https_proxy="])
def test_logins_in_a_log_are_masked(bare, scheme, login):
    shown = quoted(bare, f"{scheme}{login.format(SECRET)}@example.org/simple")
    assert SECRET not in shown
    assert f"{scheme}****@example.org/simple" in shown


@pytest.mark.parametrize(
    "words",
    [
        "TOKENIZERS_PARALLELISM=false MAX_TOKENS=512 HF_HUB_DISABLE_IMPLICIT_TOKEN=1 PWD=/src",
        "HF_TOKEN=$HF_TOKEN HF_TOKEN_PATH=/run/t --password-stdin x token=True",
        "pad_token='<pad>' key=value unexpected token: x hf_hub_download_and_more",
        "https://example.org:8443/x.whl#sha256=" + "ab12" * 16,
        "git+https://example.org:8443/a/b.git@v2.7.9 me@gpu1:/data image:1@sha256:ab",
        "LD_LIBRARY_PATH=lib:/home/me@corp.org/lib /data/token=a/x std::cout@GLIBCXX_3.4",
    ],
)
def test_what_is_no_secret_is_shown(bare, words):
    assert words in quoted(bare, words)


@pytest.mark.parametrize("option", ["--extra-index-url", "--find-links", "--mirror", "--proxy", "--github"])
@pytest.mark.parametrize(
    "start", ["me:{}", "{}", "http://me:1/{}", "http://me:a#{}", "http://me:{} b", "htps://me:a {}", "http://{}"]
)
def test_logins_in_options_are_not_repeated(bare, option, start):
    address = f"{start.format(SECRET)}@127.0.0.1:9/simple"
    assert SECRET not in everything_shown(bare, "match", *MACHINE, option, address)


def test_a_login_that_cannot_be_parsed_is_refused(bare):
    error = bare.json("match", *MACHINE, "--find-links", f"http://me:1/{SECRET}@127.0.0.1:9/w/", exit=2)["error"]
    assert "'http://****@127.0.0.1:9/w/' has /, ? or # in its login: write them as %2F" in error["message"]


def test_a_failed_nodes_message_is_masked(bare):
    nodes = f"gpu1: {'x' * 270} https://me:{SECRET}-and-much-more-of-it@example.org/"
    shown = everything_shown(bare, "match", "--env", "-", input=nodes)
    assert "gpu1: xxx" in shown
    assert SECRET not in shown


@pytest.mark.parametrize("form", ["{}", "flash-attn @ {}", "flash-attn@{}"])
def test_the_login_of_a_wheel_is_sent_and_not_kept(box, server, form):
    path = f"/{flash_name()}"
    server.routes[path] = flash_wheel(requires=())
    address = server.url.replace("://", f"://me:{SECRET}%2F@") + path
    report = box.json("install", form.format(address), "-v", exit=0)
    assert SECRET not in str(report) + report.stderr
    sent = {headers.get("Authorization") for asked, headers in server.requests if asked == path}
    assert sent == {"Basic " + base64.b64encode(f"me:{SECRET}/".encode()).decode()}
    files = [each for each in box.folder.rglob("*") if each.is_file() and not each.is_symlink()]
    assert [each for each in files if SECRET.encode() in each.read_bytes()] == []


def test_no_secret_reaches_the_disk_or_a_command_line(box, server, installer):
    contents = flash_wheel(requires=["tiny"])
    server.routes[f"/w/{flash_name()}?t=S3CRET"] = contents
    server.add_page("/private/tiny/", {"tiny-3-py3-none-any.whl": wheel("tiny", "3", {"tiny.py": ""})})
    page = server.routes["/private/tiny/"]
    command_lines = []

    def guarded(request):
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if os.readlink(process / "cwd") == str(box.folder) and (process / "comm").read_text() != "fa-doctor\n":
                    command_lines.append((process / "cmdline").read_bytes())
            except OSError:
                continue
        page(request) if request.headers["Authorization"] == "Basic bWU6UzNDUkVU" else request.reply(401)

    server.routes["/private/tiny/"] = guarded
    login = server.url.replace("://", "://me:S3CRET@")
    wanted = f"flash-attn @ {login}/w/{flash_name()}?t=S3CRET"
    assert box.json("install", wanted, "--extra-index-url", f"{login}/private", exit=0)["installed"][1] == "tiny==3"
    assert command_lines
    assert not [each for each in command_lines if b"S3CRET" in each]
    files = [path for top in ("env", "home") for path in (box.folder / top).rglob("*") if path.is_file()]
    assert not [path for path in files if b"S3CRET" in path.read_bytes()]
    origin = json.loads((box.site / "flash_attn-2.7.9.dist-info/direct_url.json").read_text())
    assert origin["url"] == f"{server.url}/w/{flash_name()}"
    assert origin["archive_info"]["hashes"] == {"sha256": sha256(contents)}
    assert box.json("install", wanted, exit=0)["changed"] is False
