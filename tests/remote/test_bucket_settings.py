"""Where a bucket's region and endpoint come from, and what its refusals say."""

import json
import sys
from pathlib import Path

import obstore.store
import pytest

import recio
from tests.remote.data import opened

PROFILE = "region = us-west-2\nendpoint_url = https://profile.test"


def settings(monkeypatch, profile, variables, **options):
    """No client is made, so nothing is requested."""

    class Asked(BaseException): ...

    def record(url, **given):
        raise Asked(given)

    monkeypatch.setattr(obstore.store, "S3Store", record)
    (Path.home() / ".aws").mkdir()
    (Path.home() / ".aws/config").write_text(f"[default]\naws_access_key_id = a\naws_secret_access_key = b\n{profile}")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(Asked) as asked:
        recio.RecordFile("s3://data/train.rec", storage_options=options)
    return tuple(map(asked.value.args[0].get, ("region", "endpoint")))


@pytest.mark.parametrize(
    ("profile", "variables", "options", "expected"),
    [
        (PROFILE, {}, {}, ("us-west-2", "https://profile.test")),
        (PROFILE, {}, {"skip_signature": True}, ("us-west-2", "https://profile.test")),
        (
            PROFILE,
            {"AWS_REGION": "a", "AWS_DEFAULT_REGION": "b", "AWS_ENDPOINT_URL": "https://a.test"},
            {},
            ("a", "https://a.test"),
        ),
        (
            PROFILE,
            {"AWS_ENDPOINT_URL": "https://a.test", "AWS_ENDPOINT_URL_S3": "https://b.test"},
            {},
            ("us-west-2", "https://b.test"),
        ),
        (PROFILE, {"AWS_REGION": "a"}, {"aws_region": "c", "endpoint_url": "https://c.test"}, ("c", "https://c.test")),
        ("region = eu-west-1", {}, {}, ("eu-west-1", None)),
        ("region = cn-north-1", {}, {}, ("cn-north-1", "https://s3.cn-north-1.amazonaws.com.cn")),
        (
            "region = us-east-2\nuse_fips_endpoint = true",
            {},
            {},
            ("us-east-2", "https://s3-fips.us-east-2.amazonaws.com"),
        ),
    ],
)
def test_region_and_endpoint(monkeypatch, profile, variables, options, expected):
    assert settings(monkeypatch, profile, variables, **options) == expected


@pytest.mark.parametrize("has_boto3", [True, False])
def test_the_endpoint_that_is_passed_wins_over_the_environments(server, monkeypatch, has_boto3):
    if not has_boto3:
        monkeypatch.setitem(sys.modules, "boto3", None)
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"{server.url}/elsewhere")
    assert len(opened("s3", server)) == 1000


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (404, "NoSuchBucket", "no such bucket"),
        (400, "ExpiredToken", "have expired"),
        (403, "RequestTimeTooSkewed", "clock"),
        (403, "InvalidObjectState", "archived"),
        (400, "AuthorizationHeaderMalformed", "another region"),
        (301, "", "another region"),
    ],
)
def test_a_refusal_names_its_cause(server, status, code, cause):
    server.route = lambda path: (status, {}, f"<Error><Code>{code}</Code></Error>")
    with pytest.raises(recio.RecioError, match=cause):
        opened("s3", server)


def test_a_neighbour_with_an_odd_key(server, folder):
    (folder / "Icon\x01").touch()
    with pytest.raises(recio.RecioError, match="another object in its folder"):
        opened("s3", server, name="*.rec")


def test_google_credentials_of_an_unknown_kind(server, tmp_path, monkeypatch):
    (tmp_path / "federated.json").write_text(json.dumps({"type": "external_account"}))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "federated.json"))
    with pytest.raises(recio.RecioError, match="Google's credentials file"):
        recio.RecordFile("gs://data/train.rec", storage_options={"base_url": server.url, "skip_signature": True})
