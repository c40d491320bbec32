"""Web servers and the Hugging Face Hub: redirects, escapes, TLS, and files that may be absent."""

import json
import pickle
import shutil
import socket
import ssl
import subprocess
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import pytest

import recio
from recio._storage import retries
from tests.remote.data import epoch_of, impatient, opened, write_padded
from tests.remote.server import Server

COMMITS = "a" * 40, "b" * 40


@pytest.fixture
def front(tmp_path):
    """It has no files of its own."""
    front = Server(tmp_path / "nothing")
    yield front
    front.stop()


def test_a_redirect_is_followed_once_and_again_when_it_expires(front, server, folder):
    signature = [0]
    front.fault = lambda name: f"{server.url}/data/{name}?s={signature[0]}"
    server.route = lambda path: None if path.endswith(f"?s={signature[0]}") else (403, {})
    secret = {"client_options": {"default_headers": {"X-Api-Key": "key"}}}
    dataset = recio.RecordFile(f"{front.url.replace('//', '//me:pw@')}/train.rec?token=t", storage_options=secret)
    for signature[0] in range(3):
        assert epoch_of(dataset) == epoch_of(folder)
        assert [path for path, _ in front.asked].count("/train.rec?token=t") == signature[0] + 1
    assert all({"Authorization", "X-Api-Key"} <= headers.keys() for _, headers in front.asked)
    assert not any({"Authorization", "X-Api-Key"} & headers.keys() or "token" in path for path, headers in server.asked)


def test_a_mirror_that_has_gone_is_replaced(front, server, folder):
    mirrors = [Server(folder.parent), server]
    front.fault = lambda name: f"{mirrors[0].url}/data/{name}"
    dataset = recio.RecordFile(f"{front.url}/train.rec")
    mirrors.pop(0).stop()
    assert epoch_of(dataset) == epoch_of(folder)


@pytest.mark.parametrize(("target", "message"), [("/train.rec", "in a circle"), ("file:///etc/passwd", "without TLS")])
def test_redirects_that_lead_nowhere(front, target, message):
    front.route = lambda path: (302, {"Location": target})
    with pytest.raises(recio.RecioError, match=message):
        recio.RecordFile(f"{front.url}/train.rec")


@pytest.mark.parametrize("path", ["refs%2Fpr%2F1/train", "c%2B%2B/a%2Bb", "a+b/%C3%A9%20%25", "v1:2/a@b"])
def test_escapes_reach_the_server(front, server, path):
    front.route = lambda asked: (
        (302, {"Location": f"{server.url}/data/train{asked.removeprefix(f'/{path}')}"})
        if asked.startswith(f"/{path}.")
        else (404, {})
    )
    dataset = pickle.loads(pickle.dumps(recio.RecordFile(f"{front.url}/{path}.rec")))
    assert (len(dataset), dataset.num_classes) == (1000, 10)


@pytest.fixture
def hub(front, server, monkeypatch):
    """It serves each commit from a folder of `server`, and `main` is `hub.main`."""

    def route(path):
        if path.startswith("/api/datasets/me/set/tree/"):
            commit, _, query = path.split("/")[6].partition("?")
            names = sorted(each.name for each in (server.folder / commit).iterdir())
            names, link = (
                (names[2:], {})
                if "cursor" in query
                else (names[:2], {"Link": f'<{front.url}{path}&cursor>; rel="next"'})
            )
            return 200, link, json.dumps([{"type": "file", "path": name} for name in names])
        if not path.startswith("/datasets/me/set/resolve/"):
            return 401, {"X-Error-Code": "RepoNotFound"}
        revision, name = path.split("/")[5:]
        if (commit := {"main": front.main, "refs%2Fpr%2F1": COMMITS[1]}.get(revision, revision)) not in COMMITS:
            return 404, {"X-Error-Code": "RevisionNotFound"}
        if not (server.folder / commit / name).exists():
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}
        return 302, {"Location": f"{server.url}/{commit}/{name}", "X-Repo-Commit": commit}

    for commit, classes in zip(COMMITS, (3, 5), strict=True):
        (server.folder / commit).mkdir()
        write_padded(server.folder / commit / "train.rec", 20, 2000, classes)
    front.route, front.main = route, COMMITS[0]
    monkeypatch.setenv("HF_ENDPOINT", front.url)
    return front


@pytest.mark.parametrize("name", ["/train.rec", "/*.rec", "/", ""])
def test_the_hub_stays_at_one_commit(hub, server, name):
    dataset = recio.RecordFile(f"hf://datasets/me/set{name}")
    hub.main = COMMITS[1]
    for each in (pickle.loads(ForkingPickler.dumps(dataset)), dataset):
        assert (each.num_classes, epoch_of(each)) == (3, epoch_of(server.folder / COMMITS[0]))
    assert sum("/main/" in path for path, _ in hub.asked) == 1
    assert recio.RecordFile(f"hf://datasets/me/set{name}").num_classes == 5


@pytest.mark.parametrize(
    ("revision", "classes"), [(COMMITS[1], 5), ("refs/pr/1", 5), ("refs%2Fpr%2F1", 5), ("main", 3)]
)
def test_a_revision(hub, revision, classes):
    dataset = recio.RecordFile(f"hf://datasets/me/set@{revision}/train.rec")
    assert pickle.loads(pickle.dumps(dataset)).num_classes == classes


@pytest.mark.parametrize("place", ["file", "variable", "option"])
def test_the_users_token_goes_to_the_hub_alone(hub, server, monkeypatch, place):
    (home := Path.home() / ".cache/huggingface").mkdir(parents=True)
    (home / "token").write_text("hf_file\n")
    if place != "file":
        monkeypatch.setenv("HF_TOKEN", "hf_variable")
    options = {"token": "hf_option"} if place == "option" else {}
    dataset = recio.RecordFile("hf://datasets/me/set/train.rec", storage_options=options)
    assert {headers.get("Authorization") for _, headers in hub.asked} == {f"Bearer hf_{place}"}
    assert {headers.get("Authorization") for _, headers in server.asked} == {None}
    assert f"hf_{place}".encode() not in pickle.dumps(dataset)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("you/set/a.rec", "or it is private"),
        ("me/set@v9/train.rec", "no such revision"),
        ("me/set/a.rec", "no such object"),
    ],
)
def test_what_the_hub_lacks(hub, source, message):
    with pytest.raises(recio.RecioError, match=message):
        recio.RecordFile(f"hf://datasets/{source}")


@pytest.mark.parametrize("scheme", ["http", "s3"])
class TestOptionalFiles:
    @pytest.mark.parametrize("denied", ["train", "", "train.classes"], ids=["these", "all", "only it"])
    def test_a_denial_is_not_no_classes(self, server, scheme, denied):
        dataset = opened(scheme, server)
        server.fault = lambda name: 403 if name.startswith(denied) else None
        with pytest.raises(recio.RecioError, match=r"train\.classes\.txt: access is denied \(HTTP 403"):
            _ = dataset.classes

    def test_unless_the_store_denies_all_that_it_lacks(self, server, folder, scheme):
        for name in ("train.classes.txt", "train.rix"):
            (folder / name).unlink()
        server.fault = lambda name: None if (folder / name).exists() else 403
        assert opened(scheme, server).classes is None

    @pytest.mark.parametrize("name", ["train.classes.txt", "train.idx"])
    def test_a_web_page_is_no_file(self, server, folder, scheme, name):
        (folder / name).write_text("\n<!DOCTYPE html>\n<title>Log in</title>")
        with pytest.raises(recio.RecioError, match=f"{name}: the server sent a web page"):
            _ = opened(scheme, server).classes

    def test_a_class_may_look_like_a_tag(self, server, folder, scheme):
        (folder / "train.classes.txt").write_text("<background>\n<headlight>\n")
        assert opened(scheme, server).classes == ["<background>", "<headlight>"]


def test_a_page_without_markup_is_known_by_its_type(server, url):
    server.route = lambda path: (200, {"Content-Type": "text/html"}, "Not found") if "classes" in path else None
    with pytest.raises(recio.RecioError, match="web page"):
        _ = recio.RecordFile(url).classes


@pytest.mark.parametrize(
    "query", ["X-Amz-Signature=1", "a=1&X-Goog-Signature=1", "sr=b&sig=1", "Expires=1&Signature=1"]
)
def test_a_url_that_is_signed_for_one_object(server, url, query):
    server.fault = lambda name: None if name == "train.rec" else 403
    with pytest.raises(recio.RecioError, match=r"train\.idx: .*signature.*one object"):
        recio.RecordFile(f"{url}?{query}")


def test_the_cache_needs_versions(server, url, tmp_path):
    server.fault = lambda name: "no version"
    with pytest.raises(recio.RecioError, match="no ETag and no Last-Modified"):
        recio.RecordFile(url, cache=tmp_path / "cache")
    assert len(recio.RecordFile(url)) == 1000


def test_an_index_in_chunks(server, url, folder):
    text = (folder / "train.idx").read_text()
    chunked = 200, {"Transfer-Encoding": "chunked"}, f"{len(text):x}\r\n{text}\r\n0\r\n\r\n"
    server.route = lambda path: chunked if path.endswith(".idx") else None
    assert len(recio.RecordFile(url)) == 1000


def test_an_unknown_host_is_not_waited_for(monkeypatch):
    def resolve(*arguments):
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(retries, "_SECONDS_FOR_MISTAKES", 0.1)
    with pytest.raises(recio.RecioError, match=r"name is unknown.*Check the URL"):
        recio.RecordFile("http://localhost/train.rec")


def test_a_proxy_of_the_environment(server, front, folder, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url.replace("//", "//me:pw@"))
    assert epoch_of(f"{front.url}/data/train.rec") == epoch_of(folder)
    assert (front.asked, server.asked[0][1]["Proxy-Authorization"]) == ([], "Basic bWU6cHc=")


@pytest.mark.skipif(not shutil.which("openssl"), reason="makes its certificate with openssl")
@pytest.mark.parametrize("scheme", ["http", "s3"])
@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_tls(folder, server, tmp_path, scheme):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    secure = Server(folder.parent, tls=context)
    try:
        with pytest.raises(recio.RecioError, match="certificate is not trusted"):
            opened(scheme, secure)
        for trust in {"root_certificate": certificate.read_text()}, {"allow_invalid_certificates": True}:
            assert epoch_of(opened(scheme, secure, client_options=trust)) == epoch_of(folder)
    finally:
        secure.stop()
    server.url = server.url.replace("http", "https")
    with pytest.raises(recio.RecioError, match="does not speak TLS"):
        opened(scheme, server, **impatient())
