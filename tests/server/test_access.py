"""Who gets in, and what a request can reach. Every server here is on loopback."""

import json
import os
import shutil
import ssl
import subprocess
import urllib.request
from pathlib import Path

import pytest
from helpers import refusal, scanpath
from scanpath import ScanpathError, connect
from serving import Server, eventually

TOKEN = "a-token-for-the-tests"
START = json.dumps({"graph": "chatty", "recording": "scan", "paused": True}).encode()
PAGES = ["/", "/viewer.js", "/metrics", "/api/library", "/api/runs"]


def refused(call, *arguments):
    return pytest.raises(ScanpathError, call, *arguments).value.code


def test_another_address_needs_a_token_and_tls():
    serve = ["serve", "--recordings", ".", "--store", "store", "--listen", "0.0.0.0:0"]
    assert "--token-file" in refusal(*serve)
    assert "--token-file" in refusal(*serve, "--no-tls")
    Path("token").write_text(TOKEN + "\n")
    assert "--tls-cert" in refusal(*serve, "--token-file", "token")
    assert "not a certificate" in refusal(
        *serve, "--token-file", "token", "--tls-cert", "token", "--tls-key", "token"
    )
    Path("token").write_text("short")
    assert "16 or more" in refusal(*serve, "--token-file", "token")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can connect as another user")
def test_with_no_token_only_the_user_who_started_it_gets_in(recordings):
    def answer_to(user, address, headers=""):
        host, port = address.split(":")
        request = f"GET /api/library HTTP/1.0\r\nHost: localhost\r\n{headers}\r\n"
        script = f'exec 3<>/dev/tcp/{host}/{port}; printf "$1" >&3; cat <&3'
        return subprocess.check_output(["bash", "-c", script, "-", request], user=user, cwd="/", text=True)

    with Server(recordings) as server:
        assert " 200 " in answer_to(0, server.address)
        assert "only to the user who started it" in answer_to(65534, server.address)
    with Server(recordings, env=os.environ | {"SCANPATH_TOKEN": TOKEN}) as server:
        assert " 200 " in answer_to(65534, server.address, f"Authorization: Bearer {TOKEN}\r\n")


def test_nothing_private_goes_to_another_machine_unencrypted_unless_asked():
    """Each is refused, or only checked, before any connection is made."""
    endpoint = ["check", "caption", "--set", "model=any", "--set", "endpoint=http://models.invalid/v1"]
    assert "plain_http" in refusal(*endpoint)
    scanpath(*endpoint, "--set", "captions.plain_http=true")
    Path("token").write_text(TOKEN)
    assert "--no-tls" in refusal("subscribe", "server.invalid:50051", "--token-file", "token")
    with pytest.raises(ScanpathError, match="tls=False"):
        connect("server.invalid:50051")


def test_the_token_guards_grpc_the_viewer_and_the_metrics(recordings):
    with Server(recordings, env=os.environ | {"SCANPATH_TOKEN": TOKEN}) as server:
        assert (
            refused(server.client.runs)
            == refused(connect(server.address, token=TOKEN + "x").runs)
            == "UNAUTHENTICATED"
        )
        assert "Bearer" in refusal("subscribe", server.address)
        assert connect(server.address, token=TOKEN).recordings()
        for page in PAGES:
            assert server.get(page)[0] == server.get(page, Cookie=f"scanpath={TOKEN}")[0] == 401
            assert server.get(page, Authorization=f"Bearer {TOKEN}")[0] == 200
        assert server.get("/api/runs", START, Content_Type="application/json")[0] == 401
    assert TOKEN not in "".join(server.log)


def test_a_readers_token_changes_nothing_and_tokens_follow_their_files(recordings):
    Path("token").write_text(TOKEN)
    Path("reader").write_text(read_only := "a-token-that-can-only-read")
    assert "--token-file" in refusal("serve", "--recordings", ".", "--read-token-file", "reader")
    with Server(recordings, "--token-file", "token", "--read-token-file", "reader") as server:
        owner, reader = connect(server.address, token=TOKEN), connect(server.address, token=read_only)
        run = owner.start("chatty", "scan", end=1)
        assert list(reader.captions(run)) and reader.runs() and reader.recordings()
        assert refused(reader.start, "chatty", "scan") == refused(reader.stop, run) == "PERMISSION_DENIED"
        headers = {"Authorization": f"Bearer {read_only}", "Content_Type": "application/json"}
        assert {server.get(page, **headers)[0] for page in PAGES} == {200}
        for path in ["/api/runs", "/api/control", f"/api/runs/{run.id}/corrections"]:
            assert server.get(path, START, **headers) == (403, "this token can only read")

        browser = urllib.request.build_opener(cookies := urllib.request.HTTPCookieProcessor())
        assert browser.open(f"http://{server.address}/", f"token={TOKEN}".encode()).status == 200
        (cookie,) = (f"{own.name}={own.value}" for own in cookies.cookiejar)
        assert server.get("/api/runs", Cookie=cookie)[0] == 200
        Path("token").write_text(TOKEN + "-renewed")
        Path("reader").unlink()
        eventually(lambda: server.get("/api/runs", Cookie=cookie)[0] == 401)
        eventually(lambda: server.get("/api/runs", **headers)[0] == 401)
        assert refused(owner.runs) == "UNAUTHENTICATED"
        assert connect(server.address, token=TOKEN + "-renewed").runs()


def test_tls_serves_every_kind_of_client(recordings):
    subject = "-subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    subprocess.run(
        f"openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem {subject}".split(),
        check=True,
        capture_output=True,
    )
    Path("token").write_text(TOKEN)
    with Server(
        recordings, "--tls-cert", "cert.pem", "--tls-key", "key.pem", "--token-file", "token"
    ) as server:
        assert refused(server.client.runs) == "UNAVAILABLE"
        client = connect(server.address, token=TOKEN, tls="cert.pem")
        count = len(list(client.captions(client.start("chatty", "scan", end=1))))
        assert (
            scanpath(
                "subscribe", server.address, "--tls-ca", "cert.pem", "--token-file", "token"
            ).stdout.count("\n")
            == count
            > 0
        )
        trusting = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile="cert.pem"))
        request = urllib.request.Request(
            f"https://{server.address}/metrics", headers={"Authorization": f"Bearer {TOKEN}"}
        )
        assert (
            b"scanpath_runs"
            in urllib.request.build_opener(urllib.request.ProxyHandler({}), trusting).open(request).read()
        )


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.test", "Origin": "http://other.test"},
        {"Host": "127.0.0.1.other.test"},
        {"Sec_Fetch_Site": "cross-site"},
    ],
    ids=str,
)
def test_another_site_can_neither_read_nor_start_anything(server, headers):
    assert [server.get(page, **headers)[0] for page in PAGES] == [403] * len(PAGES)
    assert server.get("/api/runs", START, Content_Type="application/json", **headers)[0] == 403
    assert server.get("/api/runs", START, Content_Type="text/plain")[0] == 415
    assert server.client.runs() == []
    assert (
        server.get("/api/runs", START, Content_Type="application/json", Origin=f"http://{server.address}")[0]
        == 200
    )


def test_no_name_leads_out_of_the_recordings_folder(server, recordings):
    outside = shutil.copytree(recordings / "scan", Path("outside").resolve())
    for name in ["linked-file", "manifest", "group/inner"]:
        shutil.copytree(recordings / "scan", recordings / name)
    (recordings / "linked").symlink_to(outside)
    (recordings / "alias").symlink_to("scan")
    (recordings / "linked-file/gaze.csv").unlink()
    (recordings / "linked-file/gaze.csv").symlink_to(outside / "gaze.csv")
    (recordings / "manifest/recording.yaml").write_text(
        "version: 1\ngaze: { path: ../../outside/gaze.csv }\n"
    )
    start = server.client.start
    for name in ["../outside", str(outside), "scan/../../outside", "linked", "linked/video.mp4", "scan\0"]:
        assert refused(start, "chatty", name) == "NOT_FOUND"
    assert (
        refused(start, "chatty", "linked-file") == refused(start, "chatty", "manifest") == "PERMISSION_DENIED"
    )
    for name in [
        "graphs/chatty.yaml",
        "../graphs/chatty",
        str(Path("graphs/chatty").resolve()),
        "{ version: 1 }",
    ]:
        assert refused(start, name, "scan") == "NOT_FOUND"
    assert [one.name for one in server.client.recordings()] == ["alias", "group/inner", "manifest", "scan"]
    assert start("chatty", "alias", end=1)
    assert start("chatty", "group/inner", end=1)
