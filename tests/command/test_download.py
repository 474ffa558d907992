import base64
import itertools
import os
import random
import signal
import threading
import time

import pytest
import servers
from binaries import flash_name, flash_wheel, sha256, wheel
from sandbox import finish, write_files
from servers import drip

NAME = flash_name()
PATH = f"/wheels/{NAME}"


def sizeable_wheel(seed=0):
    return flash_wheel(more={"flash_attn/weights.bin": random.Random(seed).randbytes(4_000_000)})


@pytest.fixture
def contents():
    return sizeable_wheel()


@pytest.fixture
def order(box, server, contents):
    return "download", "-d", "out", "--no-publishers", "--find-links", server.add_page("/wheels/", {NAME: contents})


def saved(box):
    return (box.folder / "out" / NAME).read_bytes()


def test_several_connections_then_the_cache(box, server, contents, order):
    together = threading.Barrier(4, timeout=30)

    def serve(request):
        if not request.is_first_look:
            together.wait()
        request.serve(contents)

    server.routes[PATH] = serve
    assert box.json(*order, exit=0)["files"][0]["sha256"] == sha256(saved(box)) == sha256(contents)
    del server.routes[PATH]
    box.json(*order, exit=0)
    assert sha256(contents) in [each["sha256"] for each in box.json("cache", "list")["files"]]
    box.json("cache", "clean", exit=0)
    assert box.json("cache", "list")["files"] == []
    assert "HTTP 404" in box.json(*order, exit=3)["error"]["message"]


@pytest.mark.parametrize(
    "misbehave",
    [
        lambda request, body, count: request.serve(body, send_only=400_000),
        lambda request, body, count: request.serve(body, ranges=False),
        lambda request, body, count: request.serve(body, ranges=False, send_only=99_000 if count < 3 else None),
        lambda request, body, count: request.serve(body, ranges=request.is_first_look),
        lambda request, body, count: request.reply(501) if "Range" in request.headers else request.serve(body),
        lambda request, body, count: request.reply(503) if count % 3 == 0 else request.serve(body),
        lambda request, body, count: time.sleep(4) if count == 2 else request.serve(body),
    ],
    ids=["drops", "ignores-ranges", "drops-without-ranges", "stops-ranges", "refuses-ranges", "503", "stalls"],
)
def test_a_faulty_server(box, server, contents, order, misbehave):
    counter = itertools.count()
    server.routes[PATH] = lambda request: misbehave(request, contents, next(counter))
    box.json(*order, "--timeout", "2", exit=0)
    assert saved(box) == contents


@pytest.mark.parametrize("path", [PATH, "/wheels/"])
def test_a_trickle_ends(box, server, contents, order, path):
    def trickle(request):
        if request.is_first_look:
            return request.serve(contents)
        wanted = request.headers.get("Range", "").removeprefix("bytes=")
        if not wanted:
            return drip(request, contents, 1, 0.2)
        request.serve(contents, send_only=0)
        for byte in contents[int(wanted.split("-")[0]) :]:
            request.wfile.write(bytes([byte]))
            time.sleep(0.2)

    server.routes[path] = trickle
    assert "too slow" in box.json(*order, "--timeout", "1", "--retries", "1", exit=3)["error"]["message"]


def test_a_slow_link_is_no_trickle(box, server):
    contents = flash_wheel(more={"flash_attn/weights.bin": random.Random(0).randbytes(70_000)})
    page = server.add_page("/wheels/", {NAME: contents})
    server.routes[PATH] = lambda request: drip(request, contents, 2000, 0.1)
    box.json("download", "-d", "out", "--no-publishers", "--find-links", page, "--timeout=1", "--retries=0", exit=0)
    assert saved(box) == contents


@pytest.mark.parametrize("missing", [407, 1407, 404])
def test_a_byte_count_is_no_status(box, server, missing):
    body, cuts = flash_wheel(), [missing]
    page = server.add_page("/wheels/", {NAME: body})
    server.routes[PATH] = lambda request: request.serve(
        body, send_only=len(body) - cuts.pop() if cuts and not request.is_first_look else None
    )
    box.json("download", "-d", "out", "--no-publishers", "--find-links", page, exit=0)
    assert (saved(box), cuts) == (body, [])


@pytest.mark.parametrize(("change", "said"), [(0, None), (1, "more than"), (1 << 28, "more than"), (-1, "cut short")])
def test_a_reply_without_a_length_is_held_to_the_size_in_the_index(box, server, change, said):
    body, padding = flash_wheel(), []
    server.add_releases("me/wheels", [{"v1": {NAME: body}}], digests=False)

    def stream(request):
        request.send_response(200)
        request.end_headers()
        request.close_connection = True
        request.wfile.write(body[: len(body) + change])
        for start in range(0, change, 1 << 20):
            padding.append(request.wfile.write(bytes(min(change - start, 1 << 20))))

    server.routes[f"/github/me/wheels/releases/download/v1/{NAME}"] = stream
    report = box.json("download", "-d", "out", "--no-publishers", "--github", "me/wheels", "--retries", "0")
    assert said in report["error"]["message"] if said else saved(box) == body
    assert sum(padding) < 1 << 26
    assert all(part.stat().st_size < len(body) for part in box.cache.glob("downloads/*/part"))


def test_retry_after_is_honoured(box, server, contents, order):
    times = []

    def serve(request):
        times.append(time.monotonic())
        request.reply(429, headers={"Retry-After": 1}) if len(times) == 1 else request.serve(contents)

    server.routes[PATH] = serve
    box.json(*order, exit=0)
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(("status", "attempts"), [(403, 1), (404, 1), (500, 3)])
def test_only_passing_faults_are_retried(box, server, order, status, attempts):
    server.routes[PATH] = lambda request: request.reply(status)
    assert f"HTTP {status}" in box.json(*order, "--retries", "2", exit=3)["error"]["message"]
    assert [path for path, _ in server.requests].count(PATH) == attempts


def test_wrong_bytes_are_never_kept(box, server, contents, order):
    server.routes[PATH] = sizeable_wheel(1)
    error = box.json(*order, exit=3)["error"]
    assert (error["code"], sha256(contents) in error["message"]) == ("hash", True)
    server.routes[PATH] = b"<html>Please sign in</html>"
    assert "HTML page" in box.json(*order, exit=3)["error"]["message"]
    assert list(box.cache.glob("downloads/*")) == list(box.folder.glob("out/*")) == []


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("changes", [False, True])
def test_resuming_in_a_later_run(box, server, contents, sent, changes):
    order = (
        "download",
        "-d",
        "out",
        "--no-publishers",
        "--find-links",
        server.add_page("/wheels/", {NAME: b""}, hashes=False),
    )
    released = threading.Event()

    def serve_all_but_the_end(request):
        released.wait(60) if request.headers["Range"].endswith(f"-{len(contents) - 1}") else request.serve(contents)

    server.routes[PATH] = serve_all_but_the_end
    process = box.start(*order)
    wait_for = " 1048576 1048576 1048576 0 end"  # three of the four ranges are complete
    servers.wait_until(lambda: any(wait_for in each.read_text() for each in box.cache.glob("downloads/*/part.state")))
    process.send_signal(sent)
    process.communicate()
    released.set()

    latest = server.routes[PATH] = sizeable_wheel(1) if changes else contents
    server.bytes_sent = 0
    assert "wheel.no-hash" in box.json(*order, exit=0).codes("note")
    assert (saved(box) == latest, server.bytes_sent > 3_000_000) == (True, changes)


def test_mirrors_in_order_and_never_joined(box, server, contents):
    server.add_releases("someone/wheels", [{"v1": {NAME: contents}}], digests=False)
    tail = f"/someone/wheels/releases/download/v1/{NAME}"
    other = sizeable_wheel(1).ljust(len(contents), b"\0")[: len(contents)]

    def serve_the_start(request):
        request.serve(other, {"ETag": '"same"'}) if "=0-" in request.headers["Range"] else request.reply(403)

    server.routes["/portal" + tail] = b"<html>Blocked</html>"
    server.routes["/partial" + tail] = serve_the_start
    server.routes["/github" + tail] = lambda request: request.serve(contents, {"ETag": '"same"'})
    mirrors = " ".join(f"{server.url}/{name}" for name in ("gone", "portal", "partial", "github"))
    report = box.json(
        "download", "-d", "out", "--no-publishers", "--github", "someone/wheels", exit=0, FA_DOCTOR_MIRROR=mirrors
    )
    assert saved(box) == contents
    assert report.stderr.index("community build, published by someone/wheels") < report.stderr.index("Downloading")


def test_concurrent_runs_fetch_once(box, server, contents, order):
    for process in [box.start(*order) for _ in range(3)]:
        finish(process, 0)
    assert saved(box) == contents
    assert server.bytes_sent < len(contents) * 1.1


def test_a_damaged_cache_heals(box, contents, order):
    box.json(*order, exit=0)
    (cached,) = box.cache.glob("downloads/*/*.whl")
    cached.unlink()
    cached.write_bytes(bytes(len(contents)))
    box.json(*order, exit=0)
    assert saved(box) == cached.read_bytes() == contents


def test_an_edit_of_one_bundle_reaches_no_other(box, contents, order):
    def into(folder):
        box.json(*(folder if word == "out" else word for word in order), exit=0)
        return box.folder / folder / NAME

    first, second = into("first"), into("second")
    assert first.samefile(*box.cache.glob("downloads/*/*.whl"))  # so it was written once
    first.write_bytes(bytes(len(contents)))
    assert second.read_bytes() == into("third").read_bytes() == contents
    assert first.read_bytes() == bytes(len(contents))


@pytest.mark.parametrize("fragment", ["egg=flash_attn&sha256={}", "sha256={}&egg=flash_attn"])
def test_a_hash_counts_anywhere_in_the_fragment(box, server, contents, order, fragment):
    def download(digest, exit):
        return box.json("download", "-d", "out", f"{server.url}{PATH}#{fragment.format(digest)}", exit=exit)

    assert download("0" * 64, exit=3)["error"]["code"] == "hash"
    download(sha256(contents), exit=0)


def test_a_cache_that_cannot_be_written_is_done_without(box, contents, order):
    box.variables["FA_DOCTOR_CACHE_DIR"] = os.devnull + "/cache"
    assert box.json("match", *order[3:], exit=0)["status"] == "ok"
    box.json(*order, exit=0)
    assert saved(box) == contents


def test_space_is_checked_first(box, server, order, mount):
    box.cache.mkdir()
    mount("-t", "tmpfs", "-o", "size=1m", "tmpfs", box.cache)
    assert "not enough space" in box.json(*order, exit=3)["error"]["message"]
    assert server.bytes_sent < 1000
    box.json(*order, "--no-cache", exit=0)


def test_credentials_go_to_their_host_and_nowhere_else(box, server, contents, order):
    expected = "Basic " + base64.b64encode(b"me:s3cret/x").decode()
    with servers.Server() as elsewhere:
        elsewhere.routes["/signed?token=s3cret"] = contents
        redirect = {"Location": f"{elsewhere.url}/signed?token=s3cret"}
        server.routes[PATH] = lambda request: request.reply(
            302 if request.headers["Authorization"] == expected else 401, headers=redirect
        )
        assert ".netrc" in box.json(*order, exit=3)["error"]["message"]
        report = box.json(*order[:-1], order[-1].replace("//", "//me:s3cret%2Fx@"), "-v", exit=0)
        assert [headers["Authorization"] for _, headers in elsewhere.requests] == [None] * 5
        kept = b"".join(path.read_bytes() for path in box.cache.rglob("*") if path.is_file())
        assert "s3cret" not in f"{report}{report.stderr}{list(box.cache.rglob('*'))}"
        assert b"s3cret" not in kept
        box.save("home/.netrc", "machine 127.0.0.1 login me password s3cret/x\n")
        box.json(*order, "--no-cache", exit=0)


def test_plain_http_needs_a_hash_except_on_loopback(box, server):
    """The server plays the proxy, so the other host is never contacted."""
    address = f"http://wheels.invalid/{NAME}"
    server.routes[address] = flash_wheel()
    install = ("install", "--proxy", server.url)
    assert "refusing plain HTTP" in box.json(*install, address, exit=3)["error"]["message"]
    box.json(*install, f"{address}#sha256={sha256(flash_wheel())}", exit=0)


@pytest.fixture
def nginx(box, server, contents):
    folder = write_files(box.folder / "nginx", {f"www/{NAME}": contents, "www/index.html": f'<a href="{NAME}"></a>'})
    locations = "limit_rate 2m; location /downgrade/ { return 302 PLAIN/; }"
    with servers.nginx(folder, locations) as (secure, _):
        yield secure, folder / "ca.pem"


def test_tls_with_a_private_ca(box, contents, nginx):
    address, certificate = nginx
    order = ("download", "-d", "out", "--no-cache", "--no-publishers", "--find-links", address)
    assert "--cert" in box.json(*order, exit=3)["error"]["message"]
    box.json(*order, "--cert", certificate, exit=0)
    assert saved(box) == contents
    match = ("match", *order[4:])
    configuration = box.save("pip.conf", f"[global]\ncert = {certificate}\n")
    for variable, value in [
        ("SSL_CERT_FILE", certificate),
        ("PIP_CERT", certificate),
        ("PIP_CONFIG_FILE", configuration),
    ]:
        assert box.json(*match, exit=0, **{variable: str(value)}).codes("warning") == []
    downgrade = box.json(*match[:-1], f"{address}/downgrade/", "--cert", certificate, exit=3)
    assert "from HTTPS to plain HTTP" in downgrade["error"]["message"]


@pytest.mark.parametrize("is_authority", [True, False])
def test_pip_serves_a_self_signed_server_that_uv_refuses(box, server, is_authority):
    box.add_uv()
    name = "tiny-1-py3-none-any.whl"
    files = {f"www/{name}": wheel("tiny", "1", {"tiny.py": ""}), "www/index.html": f'<a href="{name}"></a>'}
    folder = write_files(box.folder / "nginx", files)
    with servers.nginx(folder, is_authority=is_authority) as (address, _):
        report = box.json("install", "tiny", "--no-index", "-f", address, "--cert", folder / "ca.pem", exit=0)
    assert (report["installed"], "so pip is asked" in report.stderr) == (["tiny==1"], is_authority)


def test_pip_is_asked_for_its_own_certificate(box, nginx):
    address, certificate = nginx
    match = ("match", "--no-publishers", "--find-links", address, "-v")
    box.save("home/my ca's.pem", certificate.read_bytes())
    box.save("env/pip.conf", "[global]\nquiet = 2\n[install]\ncert: ~/my ca's.pem\n")
    del box.variables["PIP_CONFIG_FILE"]
    assert box.json(*match, exit=0).stderr.count("pip config list") == 1
    assert "pip config" not in box.json(*match, "--offline", exit=0).stderr


def test_a_cert_that_holds_none_is_named(box, nginx):
    address, certificate = nginx
    report = box.json("match", "--find-links", address, "--cert", certificate.with_name("key.pem"), exit=2)
    assert "holds no certificate" in report["error"]["message"]


def test_through_a_real_proxy(box, contents, nginx):
    address, certificate = nginx
    order = ("download", "-d", "out", "--no-publishers", "--find-links", address, "--cert", certificate)
    with servers.tinyproxy(box.folder, "me", "s3cret") as proxy:
        refused = box.json(*order, "--proxy", f"me:wr0ng@{proxy}", "-v", exit=3)
        assert "wr0ng" not in f"{refused}{refused.stderr}"
        no_login = box.json(*order, "--proxy", proxy, "--retries", "3", exit=3)
        assert "the proxy wants a login" in no_login["error"]["message"]
        assert "trying again" not in no_login.stderr
        box.json(*order, exit=0, HTTPS_PROXY=f"http://me:s3cret@{proxy}")
        assert saved(box) == contents
    assert (box.folder / "proxy.log").read_text().count(f"CONNECT {address[8:]}") >= 6
    assert box.json(*order, "--no-cache", "--proxy", proxy, exit=0, NO_PROXY="127.0.0.1").codes("warning") == []
