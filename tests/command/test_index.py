import itertools
import json
import threading
import time

import pytest
import servers
from binaries import flash_name, flash_wheel, sha256

OFFICIAL = "Dao-AILab/flash-attention"
COMMUNITY = "mjun0812/flash-attention-prebuild-wheels"


@pytest.fixture
def first_page(box, server):
    server.add_releases(COMMUNITY, [{"v0.9.99": {flash_name("2.7.9", "cu124torch2.5"): b"c"}}])
    pages = [
        {"v2.7.10": {flash_name("2.7.10"): flash_wheel("2.7.10"), "notes.txt": b""}},
        {"v2.7.9": {flash_name(): b"o"}},
    ]
    return server.add_releases(OFFICIAL, pages)


def counts(box):
    return {each["name"]: (each["wheels"], each["state"]) for each in box.json("index", "list", exit=0)["sources"]}


def test_the_built_in_index(bare):
    sources = bare.json("index", "list", exit=0)["sources"]
    assert [(each["name"], each["state"]) for each in sources[:2]] == [(OFFICIAL, "built-in"), (COMMUNITY, "built-in")]
    assert sum(each["wheels"] for each in sources) >= 11000


def test_update_reads_every_page_and_then_uses_etags(box, server, first_page):
    server.add_releases("nvidia-cosmos/cosmos-dependencies", [{"v1": {flash_name("2.6.3"): flash_wheel("2.6.3")}}])
    box.json("index", "update", exit=0, GITHUB_TOKEN="t0ken")
    assert (counts(box)[OFFICIAL], counts(box)[COMMUNITY]) == ((2, "cached"), (1, "cached"))
    chosen = box.json("match", exit=0)["match"]["wheel"]
    assert (chosen["version"], chosen["sha256"], chosen["official"]) == ("2.7.10", sha256(flash_wheel("2.7.10")), True)
    tokens = {(path.startswith("/api/"), headers["Authorization"]) for path, headers in server.requests}
    assert tokens == {(True, "Bearer t0ken"), (False, None)}

    server.bytes_sent = 0
    server.requests.clear()
    box.json("index", "update", exit=0)
    asked = [path for path, _ in server.requests if OFFICIAL in path or COMMUNITY in path]
    assert (server.bytes_sent, len(asked), counts(box)[OFFICIAL]) == (0, 3, (2, "cached"))

    server.requests.clear()
    box.json("download", "-d", "out", exit=0, GITHUB_TOKEN="t0ken")
    assert {headers["Authorization"] for _, headers in server.requests} == {None}
    assert [path for path, _ in server.requests if path.startswith("/api/")] == []


def test_check_and_match_use_no_network(box, server):
    box.json("check", exit=0)
    box.json("match", exit=0)
    assert server.requests == []


@pytest.mark.parametrize(
    ("page", "reply", "said"),
    [
        ("", lambda request: request.reply(200, b"[]"), "no wheel at all"),
        ("", lambda request: request.reply(200, b"<html>Sign in</html>"), "not whole JSON"),
        ("&page=2", lambda request: request.reply(200, b'[{"tag_name": "v1", "ass'), "not whole JSON"),
        ("&page=2", lambda request: request.reply(502), "HTTP 502"),
        (
            "",
            lambda request: request.reply(403, headers={"x-ratelimit-remaining": 0, "x-ratelimit-reset": 1800000000}),
            "until 2027-01-15 08:00 UTC",
        ),
    ],
)
def test_a_bad_reply_never_replaces_a_good_index(box, server, first_page, page, reply, said):
    box.json("index", "update", exit=0)
    server.routes[first_page + page] = reply
    assert said in box.json("index", "update", "--retries", "0", exit=3)["error"]["message"]
    assert counts(box)[OFFICIAL] == (2, "cached")


def test_the_token_does_not_follow_a_redirect(box, server, first_page):
    with servers.Server() as elsewhere:
        moved = elsewhere.add_releases(OFFICIAL, [{"v2.7.9": {flash_name(): b"o"}}])
        server.routes[first_page] = lambda request: request.reply(301, headers={"Location": elsewhere.url + moved})
        box.json("index", "update", exit=0, GITHUB_TOKEN="t0ken")
        assert [headers["Authorization"] for _, headers in elsewhere.requests] == [None]


def test_a_corrupt_cache_heals(box, first_page):
    box.json("index", "update", exit=0)
    for path in box.cache.glob("index/*"):
        path.write_bytes(path.read_bytes().replace(b"2.7.10", b"2.7.19"))
    assert counts(box)[OFFICIAL][1] == "built-in"
    assert box.json("download", "-d", "out", exit=0)["match"]["wheel"]["version"] == "2.7.10"


def test_install_goes_on_when_the_refresh_fails(box, server):
    chosen = box.json("match", exit=0)["match"]["wheel"]
    server.routes[f"/github/{OFFICIAL}/releases/download/{chosen['release']}/{chosen['filename']}"] = flash_wheel(
        chosen["version"]
    )
    report = box.json("install", "--dry-run", exit=0, FA_DOCTOR_GITHUB_API=f"http://127.0.0.1:{servers.free_port()}")
    assert "could not be refreshed" in report.says("index.stale")
    assert report["match"]["wheel"]["url"] == chosen["url"]


def test_yanked_files_are_taken_only_for_an_exact_pin(box, server):
    files = [
        {"filename": flash_name("2.7.10"), "url": flash_name("2.7.10"), "hashes": {}, "yanked": "broken"},
        {"filename": flash_name(), "url": f"../../files/{flash_name()}", "hashes": {"sha256": "A" * 64}, "size": 5},
    ]
    kind = {"Content-Type": "application/vnd.pypi.simple.v1+json"}
    server.routes["/json/flash-attn/"] = lambda request: request.serve(json.dumps({"files": files}).encode(), kind)
    links = f"<A data-requires-python='>=3.9' data-yanked HREF={flash_name('2.7.10')}>x</A>"
    links += f"<a href='/f/{flash_name()}'>y</a>"
    server.routes["/html/flash-attn/"] = links.encode()

    def chosen(index):
        return box.json("match", "--no-publishers", "--extra-index-url", f"{server.url}/{index}", exit=0)["match"][
            "wheel"
        ]

    assert [chosen("json")[key] for key in ("url", "sha256", "size")] == [
        f"{server.url}/files/{flash_name()}",
        "a" * 64,
        5,
    ]
    assert chosen("html")["url"] == f"{server.url}/f/{flash_name()}"
    assert counts(box)[f"{server.url}/json"] == (2, "cached")
    for index in ("json", "html"):
        source = ("--no-publishers", "--extra-index-url", f"{server.url}/{index}")
        box.json("match", "flash-attn>=2.7.10", *source, exit=1)
        assert "yanked" in box.json("match", "flash-attn==2.7.10", *source, exit=0).says("wheel.doubtful")


def serve_files(server, path, files):
    kind = {"Content-Type": "application/vnd.pypi.simple.v1+json"}
    server.routes[path] = lambda request: request.serve(json.dumps({"files": files}).encode(), kind)


def test_what_a_page_says_of_its_files(box, server):
    new, tagged, *others = (f"foo-{each}-py3-none-any.whl" for each in ("2.0", "1.0-10", "1.0-9", "1.0"))
    files = [{"filename": name, "url": f"/blob/{number}"} for number, name in enumerate([new, tagged, *others])]
    files[0]["requires-python"] = ">=3.99.*"
    files[1]["url"] += f"#sha256={'a' * 64}&egg=foo"
    serve_files(server, "/json/foo/", files)
    links = (
        f'<a href="{new}" data-requires-python="&gt;=3.99"><a href="{tagged}#egg=foo&amp;sha256={"a" * 64}&amp;x=1">'
    )
    server.routes["/html/foo/"] = (links + "".join(f'<a href="{name}">' for name in others)).encode()
    for index, offline in itertools.product(("json", "html"), ([], ["--offline"])):
        wheel = box.json("match", "foo", "--extra-index-url", f"{server.url}/{index}", *offline, exit=0)["match"][
            "wheel"
        ]
        assert (wheel["filename"], wheel["sha256"]) == (tagged, "a" * 64)


def test_a_wheel_outside_the_folder_is_not_of_its_cuda(bare, server):
    name = "torchvision-0.22.0-cp312-cp312-manylinux_2_28_aarch64.whl"
    machine = ("--python-version", "3.12", "--platform", "linux_aarch64", "--torch", "2.7.0+cu128")
    for folder, exit in (("whl", 1), ("whl/cu128", 0)):
        server.routes["/download.pytorch.org/whl/cu128/torchvision/"] = (
            f'<a href="https://download.pytorch.org/{folder}/{name}">'.encode()
        )
        bare.json("cache", "clean", exit=0)
        bare.json("match", "torchvision", *machine, exit=exit)


def test_at_most_sixteen_lists_are_fetched_at_once(bare, server):
    lock, open_now, most = threading.Lock(), [], []

    def slow(request):
        with lock:
            open_now.append(request)
            most.append(len(open_now))
        time.sleep(0.3)
        with lock:
            open_now.remove(request)
        request.reply(200)

    server.routes.update({f"/page{number}": slow for number in range(40)})
    pages = [word for path in server.routes for word in ("--find-links", server.url + path)]
    bare.json("index", "update", "--no-publishers", *pages, exit=0)
    assert len(most) == 40
    assert 1 < max(most) <= 16


def best_for(bare, requirement, torch):
    machine = ("--python-version", "3.10", "--platform", "linux_x86_64", "--torch", torch, "--offline")
    report = bare.json("match", requirement, *machine)
    return (report["match"].get("wheel") or {}).get("version"), report.codes("error", "warning")


@pytest.mark.parametrize(
    ("requirement", "torch", "version"),
    [
        ("bitsandbytes==0.42.0", "2.1.2", "0.42.0"),
        ("bitsandbytes<0.42", "2.1.2", "0.41.3.post2"),
        ("bitsandbytes==0.42.0", "2.10.0", None),  # it has no library for CUDA 12.8
        ("torchvision", "1.13.1+cu117", "0.14.1"),
        ("xformers", "1.13.1+cu117", "0.0.16"),
        ("vllm<0.3", "2.10.0", None),  # 0.2.5 accepts any torch, and loads on one
    ],
)
def test_old_releases_are_taken_on_request(bare, requirement, torch, version):
    assert best_for(bare, requirement, torch)[0] == version


@pytest.mark.parametrize("hashes", [{}, {"sha256": "a" * 64}])
def test_a_refreshed_list_makes_no_answer_worse(bare, server, hashes):
    """The index has one version that is built in, and a later one that `match` may not read."""
    for name, known in (("vllm", "0.11.0-cp38-abi3-manylinux1"), ("bitsandbytes", "0.45.5-py3-none-manylinux_2_24")):
        names = [f"{name}-{each}_x86_64.whl" for each in (known, "9.0-py3-none-manylinux_2_24")]
        serve_files(server, f"/simple/{name}/", [{"filename": each, "url": each, "hashes": hashes} for each in names])
    questions = [
        ("vllm", "2.8.0"),
        ("vllm", "2.6.0"),
        ("vllm", "2.16.0"),
        ("bitsandbytes", "2.0.1"),
        ("xformers", "2.8.0"),
    ]
    before = [best_for(bare, *each) for each in questions]
    assert before[0] == ("0.11.0", [])
    bare.json("index", "update")
    assert counts(bare)["PyPI"] == (4, "cached")
    assert [best_for(bare, *each) for each in questions] == before
    assert best_for(bare, "vllm==9.0", "2.16.0") == ("9.0", ["wheel.doubtful"])


def test_the_generator_gives_one_table_from_github_and_from_a_file(box, first_page):
    rows = f"tag\tfilename\tsize\tsha256\nv0.9.99\t{flash_name('2.7.9', 'cu124torch2.5')}\t1\t{sha256(b'c')}\n"
    live = box.text("generate", "mjun0812").stdout
    assert "release v0.9.99\n flash_attn-2.7.9+cu124torch2.5 linux_" in live
    assert box.text("generate", "mjun0812", "--listing", box.save("listing.tsv", rows)).stdout == live


RELEASES = {f"v2.8.{number}": [flash_name(f"2.8.{number}")] for number in range(12)}


def page_sizes(server, repository):
    """Of the first pages asked for since the last call."""
    asked = [path for path, _ in server.requests if repository in path and "&page=" not in path]
    server.requests.clear()
    return [int(path.rpartition("=")[2]) for path in asked]


def test_pages_shrink_on_a_5xx_and_stay_small(bare, server):
    server.add_paged_releases("me/wheels", RELEASES, largest_page=10)
    update = ("index", "update", "--no-publishers", "--github", "me/wheels", "--retries", "0")
    assert bare.json(*update, exit=0)["sources"][0]["wheels"] == 12
    assert page_sizes(server, "me/wheels") == [100, 25, 5]
    assert bare.json(*update, exit=0)["sources"][0]["wheels"] == 12
    assert page_sizes(server, "me/wheels") == [5]


def test_the_releases_before_githubs_limit_on_pages_are_kept(bare, server):
    first = server.add_releases("me/wheels", [{"v2": {flash_name("2.8.2"): b"a"}}, {"v1": {flash_name("2.8.1"): b"b"}}])
    server.routes[f"{first}&page=2"] = lambda request: request.reply(422)
    report = bare.json("index", "update", "--no-publishers", "--github", "me/wheels", exit=0)
    assert report["sources"][0]["wheels"] == 1


def test_large_publishers_are_asked_side_by_side_in_small_pages(bare, server):
    together = threading.Barrier(2, timeout=20)
    for repository in (OFFICIAL, COMMUNITY):
        server.add_paged_releases(repository, RELEASES)
        path = f"/api/repos/{repository}/releases?per_page=25"
        server.routes[path] = lambda request, serve=server.routes[path]: (together.wait(), serve(request))
    bare.json("index", "update", "--retries", "0", exit=0)
    assert page_sizes(server, "/flash-attention").count(25) == 2


def test_a_first_byte_may_take_longer_than_connecting(box, server, first_page):
    serve = server.routes[first_page]
    server.routes[first_page] = lambda request: (threading.Event().wait(5.5), serve(request))
    report = box.json("download", "-d", "out", exit=0)
    assert (report["match"]["wheel"]["version"], report.codes("warning")) == ("2.7.10", [])


@pytest.mark.parametrize(
    "fail",
    [lambda request: threading.Event().wait(8), lambda request: request.reply(429)],
    ids=["silent", "refusing"],
)
def test_a_failed_publisher_spares_the_others_and_the_next_run(box, server, first_page, fail):
    failing = f"/api/repos/{COMMUNITY}/releases?per_page=25"
    server.routes[failing] = fail
    download = ("download", "-d", "out", "--official-only", "--timeout", "3")
    report = box.json(*download, exit=0)
    assert report["match"]["wheel"]["version"] == "2.7.10"
    assert OFFICIAL not in report.says("index.stale")
    assert page_sizes(server, COMMUNITY) == [25]

    assert "`index update` tries at once" in box.json(*download, exit=0).says("index.stale")
    assert page_sizes(server, COMMUNITY) == []
    box.json(*download, exit=0, GITHUB_TOKEN="t0ken")
    assert page_sizes(server, COMMUNITY) == [25]

    (note,) = box.cache.glob("index/*.failure")
    heading, time, rest = note.read_text().split("\n", 2)
    note.write_text(f"{heading}\n{int(time) - 3600}\n{rest}")
    box.json(*download, exit=0, GITHUB_TOKEN="t0ken")
    assert page_sizes(server, COMMUNITY) == [25]

    del server.routes[failing]
    box.json("index", "update", "--timeout", "3", exit=0, GITHUB_TOKEN="t0ken")
    assert (counts(box)[COMMUNITY], note.exists()) == ((1, "cached"), False)


@pytest.mark.parametrize(
    ("present", "forbidden", "exit"),
    [
        (["flash-attn/"], ["flash-attn-3/", ""], 0),
        (["flash-attn-3/"], ["flash-attn/", ""], 0),
        ([""], ["flash-attn/", "flash-attn-3/"], 0),
        ([], ["flash-attn/", "flash-attn-3/", ""], 3),
    ],
)
def test_403_means_a_missing_login_only_if_nothing_answers(bare, server, present, forbidden, exit):
    for path in present:
        server.add_page(f"/simple/{path}", {flash_name().replace("flash_attn", path[:-1].replace("-", "_")): b"x"})
    for path in forbidden:
        server.routes[f"/simple/{path}"] = lambda request: request.reply(403)
    report = bare.json("index", "update", "--no-publishers", "--extra-index-url", f"{server.url}/simple", exit=exit)
    assert report["sources"][0]["wheels"] == len([path for path in present if path])
    assert (".netrc" in (report["sources"][0]["error"] or "")) == (exit == 3)


@pytest.mark.parametrize(
    "page",
    [
        '<a href="/f/{entity}">',
        "<pre><a><b><pre><a>x<tbody><dl><nav></table><li><a href=/f/{name}>tangled",
        '<base href="/f/"><table><a href="{name}"></a></table>',
        "<my-list><p><a\nclass=x href = '/f/{name}'>unclosed",
        '<script>"<a href=/{newer}>"</script><!-- <a href=/{newer}> --></body></html><a href=/f/{name}>late</a>',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_link_pages_as_people_write_them(box, server, page, encoding):
    name = flash_name()
    text = page.format(name=name, entity=name.replace("+", "&#x0002B;"), newer=flash_name("2.7.10"))
    server.routes["/page"] = text.encode(encoding)
    report = box.json("match", "--no-publishers", "--find-links", f"{server.url}/page", exit=0)
    assert (report["match"]["wheel"]["url"], report.stderr) == (f"{server.url}/f/{name}", "")


def test_a_page_may_nest_to_any_depth(box):
    page = box.save("page.html", "<div>" * 500_000 + f'<a href="{flash_name()}">')
    assert (
        box.json("match", "--no-publishers", "--find-links", page, exit=0)["match"]["wheel"]["filename"] == flash_name()
    )
