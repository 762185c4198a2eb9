"""The evidence as a zip, its model card, and `paribus verify` on changed and hostile zips."""

import hashlib
import io
import json
import random
import re
import zipfile
from types import SimpleNamespace

import pytest
import skops.io

from interpret_core import InputError
from paribus.cli import main
from paribus.client import Client
from paribus.client.verifying import verify
from tests.helpers.gating import LOANS, QUICK_REPORT, RULE, lender

REASON = "<img src=x onerror=alert(1)> Memo 12"


@pytest.fixture(scope="module")
def signed(lenders, tmp_path_factory):
    folder = tmp_path_factory.mktemp("evidence")
    (model := folder / "model.skops").write_bytes(skops.io.dumps(lender()))
    with Client(str(lenders.base_url), api_key="admin-key") as client:
        client.set_decision(client.upload_model(model, name="<b>zipped"), RULE)
        report = client.submit("<b>zipped", LOANS, target="y", **QUICK_REPORT)
        scores = client.submit("<b>zipped", report.dataset, method="performance", target="y")
        decision = client.gate(jobs=[report, scores], allow=["unequal_selection"], reason=REASON)
        client.save_evidence(decision, path := folder / "evidence.zip")
        with zipfile.ZipFile(path) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        result = f"reports/report-{report.id}.json"
        yield SimpleNamespace(**locals())


def run(capsys, *words):
    with pytest.raises(SystemExit) as ending:
        main(list(map(str, words)))
    return ending.value.code, " ".join("".join(capsys.readouterr()).split())


def packed(folder, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path := folder / "other.zip", "w", method) as archive:
        for name, content in files:
            archive.writestr(name, content)
    return path


def with_manifest(files, **changes):
    """Do what a careful forger would."""
    hashes = {k: hashlib.sha256(v).hexdigest() for k, v in files.items() if k != "manifest.json"}
    manifest = json.loads(files["manifest.json"]) | {"files": hashes} | changes
    return (files | {"manifest.json": json.dumps(manifest).encode()}).items()


def test_the_zip_holds_what_the_service_serves(signed, admin, capsys):
    files, decision = signed.files, signed.decision
    assert dict(with_manifest(files)).keys() == files.keys()
    assert json.loads(dict(with_manifest(files))["manifest.json"]) == json.loads(
        files["manifest.json"]
    )
    assert hashlib.sha256(files["decision.json"]).hexdigest() == decision.sha256
    assert files[signed.result] == admin.get(f"/v1/jobs/{signed.report.id}/result").content
    page = admin.get(f"/v1/jobs/{signed.report.id}/report").content
    assert files[signed.result.replace(".json", ".html")] == page
    assert (
        admin.get(f"/v1/gate/decisions/{decision.id}/evidence").content == signed.path.read_bytes()
    )
    # The client uploaded the table by itself, as a temporary one.
    dataset = admin.get(f"/v1/datasets/{signed.report.dataset}").json()
    assert (dataset["temporary"], dataset["kept"]) == (False, True)

    code, out = run(capsys, "verify", signed.path)
    assert (code, "passed, with 2 waived" in out, "Anyone can make" in out) == (0, True, True), out
    anchored = ("--sha256", decision.sha256, "--input", signed.model)
    code, out = run(capsys, "verify", signed.path, *anchored)
    assert (code, "are the originals" in out, "decision's model" in out) == (0, True, True), out
    code, out = run(capsys, "verify", signed.path, "--input", signed.path)
    assert (code, "none of the files" in out) == (1, True), out


def test_the_card_is_one_page_on_which_text_stays_text(signed, browser):
    page = browser.new_page()
    page.set_content(signed.files["model-card.html"].decode())
    text = page.inner_text("main")
    for fact in (REASON, "<b>zipped v1", "Passed, with 2 waived", "unequal_selection", "0.4"):
        assert fact in text
    assert signed.decision.model.sha256 in text
    ratio = signed.client.result(signed.report).performance.fairness[0].value
    assert f"{ratio:.2f}" in text
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="Letter"))) == 1


def test_every_change_is_found(signed, tmp_path):
    files, result = signed.files, signed.result

    def refused(entries, cause, sha256=None):
        with pytest.raises(InputError, match=cause):
            verify(packed(tmp_path, entries), sha256)

    assert verify(packed(tmp_path, [("reports/", b""), *files.items()])).n_files == 6
    for name in files.keys() - {"manifest.json"}:
        refused((files | {name: files[name] + b" "}).items(), "has been changed")
        rest = {other: content for other, content in files.items() if other != name}
        refused(rest.items(), "lacks")
        refused(with_manifest(rest), "lacks")
    refused((files | {"extra.html": b""}).items(), "does not list")
    refused(with_manifest(files | {"extra.html": b""}), "does not rest on")
    refused(with_manifest(files | {result: b"{}"}), "not the result that the decision")
    refused(with_manifest(files, format=2), "Upgrade")
    refused(with_manifest(files, decision="dec_0"), "another decision")
    # A forged decision agrees with itself. Only its hash from elsewhere gives it away.
    clean = json.dumps(json.loads(files["decision.json"]) | {"waived": []}).encode()
    forged = with_manifest(files | {"decision.json": clean})
    assert verify(packed(tmp_path, forged)).decision.sha256 != signed.decision.sha256
    refused(forged, "not the one you gave", signed.decision.sha256)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_hostile_zip_is_refused_and_nothing_is_written(signed, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files, link = signed.files, zipfile.ZipInfo("link.html")
    link.external_attr = 0o120777 << 16
    strangers = ["../up.html", "reports/../../up.html", "a\\b.html", "\x1b[2J.html", "run.sh", link]
    cases = [([*files.items(), (name, b"x")], "does not belong") for name in strangers]
    cases += [
        ([*files.items(), ("Decision.json", b"{}")], "two files of one name"),
        ([(f"f{n}.json", b"") for n in range(1001)], "at most"),
        ([("manifest.json", b" " * 2**25)], "larger than any"),
        ([("manifest.json", b"[" * 100_000)], "not as Paribus writes"),
        ([], "no manifest.json"),
    ]
    for entries, cause in cases:
        code, out = run(capsys, "verify", packed(tmp_path, entries))
        assert (code, cause in out, "\x1b" in out) == (1, True, False), out
    assert "unusual" in run(capsys, "verify", packed(tmp_path, files.items(), zipfile.ZIP_BZIP2))[1]
    assert [one.name for one in tmp_path.iterdir()] == ["other.zip"]

    # Damage is either refused, or lies in bytes that say nothing, such as a file's time.
    whole, draws = signed.path.read_bytes(), random.Random(0)
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[draws.choice([1, -1]) * draws.randrange(700)] = draws.randrange(256)
        (path := tmp_path / "other.zip").write_bytes(damaged)
        try:
            verify(path)
        except InputError:
            continue
        with zipfile.ZipFile(io.BytesIO(damaged)) as archive:
            assert {name: archive.read(name) for name in archive.namelist()} == files


def test_the_command_line_gates_lists_and_saves_after_a_deletion(
    signed, lenders, admin, capsys, monkeypatch, tmp_path
):
    monkeypatch.setenv("PARIBUS_URL", str(lenders.base_url))
    monkeypatch.setenv("PARIBUS_API_KEY", "writer-key")
    job, path = signed.scores.id, tmp_path / "evidence.zip"
    assert run(capsys, "gate", "--job", job)[0] == 3
    code, out = run(capsys, "gate", "--job", job, "--allow", "unequal_selection")
    assert (code, "needs the role admin" in out) == (1, True), out
    _, out = run(capsys, "evidence", "list", "--model", "<b>zipped", "--status", "passed")
    assert (out.count("dec_"), signed.decision.id in out) == (1, True), out
    assert admin.delete(f"/v1/jobs/{job}").status_code == 204
    assert run(capsys, "evidence", "show", signed.decision.id, "--out", path)[0] == 0
    code, out = run(capsys, "verify", path, "--sha256", signed.decision.sha256)
    assert (code, f"{job} had been deleted" in out) == (3, True), out
