"""The API in this process, and the command and its page in Chromium. They share one small run."""

import io
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
import openpyxl
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright
from support import cli, train, triples_of

import kgbench
from kgbench.errors import InputError
from kgbench.inference.serve.app import create_app
from kgbench.inference.serve.long_lists import LongLists
from kgbench.inference.serve.search import Search
from kgbench.inference.serve.server import listening, token_for

MARKUP, TOKEN = '<img src=x onerror="document.title=1">', "a token, long enough"
QUESTION = {"head": "p1", "relation": "works_in"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """People work where their team is based, and the graph says so of three in four. Some rows are wrong."""
    cities = [MARKUP, "=1+1", "北京", "Zürich", "long " * 200 + "town", "__proto__", "a&b #1/2", "Oslo"]
    facts = [(f"Team {team}", "based_in", cities[team % 8]) for team in range(24)]
    facts += [(f"p{person}", "member_of", f"Team {person % 24}") for person in range(240)]
    facts += [(f"p{n}", "works_in", cities[(n + (n % 50 == 0)) % 8]) for n in range(240) if n // 24 % 4 != 1 and n != 1]
    folder = tmp_path_factory.mktemp("served")
    (folder / "names.csv").write_text("id,name\n" + "".join(f"p{n},Ann {n} <b>Lée</b>\n" for n in range(240)), "utf-8")
    return train(folder / "run", f"data.names={folder / 'names.csv'}", "refit=false", data=facts)


@pytest.fixture
def run(trained, tmp_path):
    yield kgbench.load(shutil.copytree(trained.path, tmp_path / "run"))
    if (tmp_path / "run" / "lists").exists():  # so that the next test need not make them
        shutil.copytree(tmp_path / "run" / "lists", trained.path / "lists", dirs_exist_ok=True)


@contextmanager
def client_of(run, token=None):
    with ThreadPoolExecutor(1) as executor:
        app = create_app(run, LongLists(run.path, (), lambda: executor), token)
        with TestClient(app, "http://localhost:8000") as client:
            yield client


def get(client, path, **parameters):
    while (response := client.get(f"/api/{path}", params=parameters)).status_code == 202:
        pass
    assert response.status_code == 200, response.text
    return response.json()


def triples(rows):
    return [(row["head"], row["relation"], row["tail"]) for row in rows]


def decide(client, triple, decision):
    body = dict(zip(("head", "relation", "tail"), triple, strict=True), decision=decision)
    assert client.post("/api/decisions", json=body).status_code == 200


def test_queries_that_arrive_together_get_their_own_answers_and_their_own_errors(run):
    asked = [QUESTION, {"relation": "member_of", "tail": "Team 3"}, {"head": "nobody", "relation": "works_in"}]
    asked += [{"head": "Ann 1 <b>Lée</b>", "tail": "Oslo"}, QUESTION | {"tail": "Oslo"}]
    with client_of(run) as client, ThreadPoolExecutor(len(asked)) as clients:
        model = client.app.state.service.model
        gate, submit = threading.Barrier(len(asked) + 1), model.thread.submit
        submit(gate.wait)
        model.thread.submit = lambda *work: (submit(*work), threading.Thread(target=gate.wait).start())
        options = {"top": 3, "probability": False}
        responses = list(clients.map(lambda each: client.get("/api/predict", params=each | options), asked))
        complete = get(client, "predict", **asked[1], top=3)
        assert client.get("/api/predict?top=0").status_code == 422
    refused = responses.pop(2)
    assert refused.status_code == 400 and "Unknown entity 'nobody'" in refused.json()["detail"]
    for question, response in zip(asked[:2] + asked[3:], responses, strict=True):
        wanted, rows = run.predict(**question, top=3), response.json()
        assert triples(rows) == triples_of(wanted) and [row["head_name"] for row in rows] == list(wanted["head_name"])
        if question is asked[1]:  # from the side that has more answers
            assert {row["probability"] for row in rows} == {None}
            rows = complete
        np.testing.assert_allclose([row["probability"] for row in rows], wanted["probability"], atol=1e-5)


def test_a_rejected_suggestion_returns_nowhere_until_that_is_undone(run):
    with client_of(run) as client:
        (best,) = triples(get(client, "suggestions", top=1))
        head, relation, tail = best

        def lists():
            yield triples(get(client, "suggestions"))
            yield triples(get(client, "predict", head=head, relation=relation))
            yield triples(get(client, "predict", tail=tail, relation=relation, top=50))
            yield triples(get(client, "entity/suggestions", entity=head))
            yield triples_of(run.predict(head=head))

        decide(client, best, "rejected")
        assert not any(best in rows for rows in lists())
        assert get(client, "predict", head=head, relation=relation, tail=tail)[0]["decision"] == "rejected"
        assert tail not in set(kgbench.load(run.path).predict(head, relation, top=None)["tail"])
        decide(client, best, None)
        assert all(best in rows for rows in lists()) and get(client, "decisions") == []


def test_decisions_feed_update_and_hold_in_the_new_run(run, tmp_path):
    with client_of(run) as client:
        added, declined = triples(get(client, "suggestions", top=2))
        removed, confirmed, *others = triples(get(client, "doubts", top=4))
        for triple in (added, declined, removed, confirmed):
            decide(client, triple, "accepted" if triple in (added, confirmed) else "rejected")
        assert triples(get(client, "doubts", top=2)) == others
        assert "rdf/update.ru" in zipfile.ZipFile(io.BytesIO(client.get("/api/download?format=rdf").content)).namelist()
    assert "4 decisions and 3 suggestions" in cli("handover", run.path, "--out", tmp_path / "out", "--top", 3).err
    assert cli("handover", run.path, "--out", tmp_path / "out").status == 2
    book = openpyxl.load_workbook(tmp_path / "out" / "review.xlsx")
    header, *_, last = book.active.values
    last = dict(zip(header, last, strict=True))
    assert last["reasons"] and last["decision"] in (None, "")
    book.active.cell(book.active.max_row, header.index("decision") + 1, "yes")
    book.save(tmp_path / "filled.xlsx")

    assert cli("update", run.path, "--decisions", tmp_path / "filled.xlsx", "--out", tmp_path / "new").status == 0
    new = kgbench.load(tmp_path / "new")
    changes = new.review.changes()
    assert changes == ([], [], [declined, removed], [added, confirmed, *triples([last])])
    for head, relation, tail in changes.rejected:
        assert tail not in set(new.predict(head, relation, top=None)["tail"])
    assert len(run.review.decisions()) == 4
    again = train(tmp_path / "again", f"data.path={new.path}", "model=transe", "refit=false", "test=false")
    assert again.review.changes() == changes


def test_other_sites_and_other_host_names_are_refused(run):
    body, foreign = QUESTION | {"tail": "Oslo", "decision": "accepted"}, {"Sec-Fetch-Site": "cross-site"}
    with client_of(run) as client:
        for headers in (
            {"Host": "site.example:8000"},
            {"Host": "localhost.site.example"},
            {"Origin": "http://localhost:9000"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "same-site"},
            foreign | {"Sec-Fetch-Dest": "document"},
        ):
            assert client.get("/api/decisions", headers=headers).status_code == 403
            assert client.post("/api/decisions", json=body, headers=headers).status_code == 403
        assert client.get("/", headers=foreign | {"Sec-Fetch-Dest": "iframe"}).status_code == 403
        assert client.get("/", headers=foreign | {"Sec-Fetch-Dest": "document"}).status_code == 200
        assert client.get("/api/decisions", headers={"Host": "[::1]:8000"}).json() == []
    with client_of(run, TOKEN) as client:
        assert {client.get(path).status_code for path in ("/", "/?token=ü", "/api/run", "/openapi.json")} == {401}
        assert client.get("/api/run", headers={"Authorization": f"Bearer {TOKEN}", "Host": "lab"}).status_code == 200
        assert client.get("/", params={"token": TOKEN}).url.query == b"" and get(client, "run")
        assert client.post("/api/decisions", json=body, headers={"Origin": "http://site.example"}).status_code == 403
    assert token_for("127.0.0.1", None) is None and len(token_for("0.0.0.0", None)) >= 32
    with pytest.raises(InputError, match="guessed"):
        token_for("0.0.0.0", "secret")
    with listening("127.0.0.1", 0) as taken:
        assert "Choose another --port" in cli("serve", run.path, "--port", taken.getsockname()[1]).err


def test_search_ranks_by_the_kind_of_match_then_by_degree_and_forgives():
    names = ["Grazurich", "Lake Zürich", "Zurich_Airport", "ZÜRICH", "Zürichberg", "北京市", *["a zurich"] * 4000]
    labels = [f"Q{number}" for number in range(len(names))]
    find = partial(Search(labels[:6], names[:6], np.array([9, 8, 6, 5, 7, 1])).find, top=9)
    assert find(" zurich") == [3, 4, 2, 1, 0] and find("airport zür") == [2]
    assert find("京") == find("q5") == [5] and find("zurich airprot")[0] == 2 and find("\n") == find("(") == []
    assert Search(labels, names, np.arange(len(names))).find("zurich", 3) == [3, 4, 2]  # behind 4,000 busier matches


def test_a_model_without_reasons_is_served_without_them(family_run, tmp_path):
    run = kgbench.load(shutil.copytree(family_run.path, tmp_path / "run"))
    with client_of(run) as client:
        assert not get(client, "run")["checks"]
        first, *_ = get(client, "entity/suggestions", entity=run.dataset.entities[0])
        assert not {"reasons", "probability"} & set(first) and get(client, "suggestions")[0]["probability"] > 0
        head, _, tail = run.labels.spelled(run.dataset.train[:1])[0]
        assert {head, tail} == set(triples(get(client, "links", head=head, tail=tail))[0][::2])


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        expect.set_options(timeout=120_000)  # the kernels may have to be compiled
        yield browser.new_page()


def test_a_review_by_keyboard_in_chromium_survives_a_kill(run, page):
    shutil.rmtree(run.path / "lists", ignore_errors=True)  # so that the second process has work
    command = [sys.executable, "-m", "kgbench", "serve", run.path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[1]
            faults = []
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda line: line.type == "error" and faults.append(line.text))
            page.on("request", lambda sent: sent.url.startswith((address, "data:", "blob:")) or faults.append(sent.url))
            review_in(page, address)
            assert not faults
        finally:
            server.kill()
        server.communicate(timeout=10)  # its output ends once the second process has gone too
    kept = [(each.kind, each.decision) for each in kgbench.load(run.path).review.decisions()]
    assert kept == [
        ("suggestion", "accepted"),
        ("suggestion", "rejected"),
        ("fact", "rejected"),
        ("suggestion", "accepted"),
    ]


def review_in(page, address):
    rows, press = page.locator(".row"), page.keyboard.press
    page.goto(address)
    expect(page.locator(".picture canvas").first).to_be_visible()
    keys = [rows.nth(place).get_attribute("data-key") for place in range(3)]
    for key in "arru":
        press(key)
    expect(page.locator("#toast")).to_contain_text("Undone")
    assert [rows.nth(place).get_attribute("data-decision") for place in range(3)] == ["accepted", "rejected", ""]
    page.reload()
    expect(rows.first).to_have_attribute("data-key", keys[2])

    page.get_by_role("link", name="Doubtful facts").click()
    expect(page.locator(".likelier")).to_be_visible()
    press("l")
    expect(page.locator("#count")).to_have_text("4")

    press("/")
    page.keyboard.type("<img sr")
    press("Enter")
    expect(page.locator(".profile h1")).to_have_text(MARKUP)
    expect(page.locator(".group").last).to_contain_text("<b>Lée</b>")
    expect(page.locator(".detail")).to_contain_text(MARKUP)
    assert page.locator("main img, #found img").count() == 0

    page.get_by_role("link", name="Decisions").click()
    expect(rows).to_have_count(4)
    page.locator("#open-download").click()
    with page.expect_download() as download:
        page.locator("#download .primary").click()
    assert openpyxl.load_workbook(io.BytesIO(download.value.path().read_bytes())).active.max_row == 5

    page.goto(f"{address}docs")
    expect(page.locator(".opblock-summary-path").first).to_contain_text("/api/predict")
