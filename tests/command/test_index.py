import json
import threading

import pytest
import servers
from binaries import flash_name, flash_wheel, sha256

OFFICIAL = "Dao-AILab/flash-attention"
COMMUNITY = "mjun0812/flash-attention-prebuild-wheels"


@pytest.fixture
def first_page(box, server):
    server.add_releases(COMMUNITY, [{"v0.9.99": {flash_name("2.8.3", "cu124torch2.5"): b"c"}}])
    pages = [
        {"v2.9.0": {flash_name("2.9.0"): flash_wheel("2.9.0"), "notes.txt": b""}},
        {"v2.8.3": {flash_name(): b"o"}},
    ]
    return server.add_releases(OFFICIAL, pages)


def counts(box):
    return {each["name"]: (each["wheels"], each["state"]) for each in box.json("index", "list", exit=0)["sources"]}


def test_the_built_in_index(bare):
    sources = bare.json("index", "list", exit=0)["sources"]
    assert [(each["name"], each["state"]) for each in sources[:2]] == [(OFFICIAL, "built-in"), (COMMUNITY, "built-in")]
    assert sum(each["wheels"] for each in sources) >= 11000


def test_update_reads_every_page_and_then_uses_etags(box, server, first_page):
    box.json("index", "update", exit=0, GITHUB_TOKEN="t0ken")
    assert (counts(box)[OFFICIAL], counts(box)[COMMUNITY]) == ((2, "cached"), (1, "cached"))
    chosen = box.json("match", exit=0)["match"]["wheel"]
    assert (chosen["version"], chosen["sha256"], chosen["official"]) == ("2.9.0", sha256(flash_wheel("2.9.0")), True)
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
        moved = elsewhere.add_releases(OFFICIAL, [{"v2.8.3": {flash_name(): b"o"}}])
        server.routes[first_page] = lambda request: request.reply(301, headers={"Location": elsewhere.url + moved})
        box.json("index", "update", exit=0, GITHUB_TOKEN="t0ken")
        assert [headers["Authorization"] for _, headers in elsewhere.requests] == [None]


def test_a_corrupt_cache_heals(box, first_page):
    box.json("index", "update", exit=0)
    for path in box.cache.glob("index/*"):
        path.write_bytes(path.read_bytes().replace(b"2.9.0", b"2.9.9"))
    assert counts(box)[OFFICIAL][1] == "built-in"
    assert box.json("download", "-d", "out", exit=0)["match"]["wheel"]["version"] == "2.9.0"


def test_install_goes_on_when_the_refresh_fails(box, server):
    chosen = box.json("match", exit=0)["match"]["wheel"]
    server.routes[f"/github/{OFFICIAL}/releases/download/{chosen['release']}/{chosen['filename']}"] = flash_wheel(
        chosen["version"]
    )
    report = box.json("install", "--dry-run", exit=0, FA_DOCTOR_GITHUB_API=f"http://127.0.0.1:{servers.free_port()}")
    assert "could not be refreshed" in report.says("index.stale")
    assert report["match"]["wheel"]["url"] == chosen["url"]


def test_package_indexes_skip_yanked_files(box, server):
    files = [
        {"filename": flash_name("2.9.0"), "url": flash_name("2.9.0"), "hashes": {}, "yanked": "broken"},
        {"filename": flash_name(), "url": f"../../files/{flash_name()}", "hashes": {"sha256": "A" * 64}, "size": 5},
    ]
    kind = {"Content-Type": "application/vnd.pypi.simple.v1+json"}
    server.routes["/json/flash-attn/"] = lambda request: request.serve(json.dumps({"files": files}).encode(), kind)
    links = (
        f"<A data-requires-python='>=3.9' data-yanked HREF={flash_name('2.9.0')}>x</A><a href='/f/{flash_name()}'>y</a>"
    )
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
    assert counts(box)[f"{server.url}/json"] == (1, "cached")


def test_the_generator_gives_one_table_from_github_and_from_a_file(box, first_page):
    rows = f"tag\tfilename\tsize\tsha256\nv0.9.99\t{flash_name('2.8.3', 'cu124torch2.5')}\t1\t{sha256(b'c')}\n"
    live = box.text("generate", "mjun0812").stdout
    assert "release v0.9.99\n flash_attn-2.8.3+cu124torch2.5 linux_" in live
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
    assert (report["match"]["wheel"]["version"], report.codes("warning")) == ("2.9.0", [])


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
    assert report["match"]["wheel"]["version"] == "2.9.0"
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
    text = page.format(name=name, entity=name.replace("+", "&#x0002B;"), newer=flash_name("2.9.0"))
    server.routes["/page"] = text.encode(encoding)
    report = box.json("match", "--no-publishers", "--find-links", f"{server.url}/page", exit=0)
    assert (report["match"]["wheel"]["url"], report.stderr) == (f"{server.url}/f/{name}", "")


def test_a_page_may_nest_to_any_depth(box):
    page = box.save("page.html", "<div>" * 500_000 + f'<a href="{flash_name()}">')
    assert (
        box.json("match", "--no-publishers", "--find-links", page, exit=0)["match"]["wheel"]["filename"] == flash_name()
    )
