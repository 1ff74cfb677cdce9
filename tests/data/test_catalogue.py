import hashlib
import os
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch
import pytest

from kgbench.data import catalogue
from kgbench.data.catalogue import PinnedFile, catalogue_names, pinned_files
from kgbench.data.sources import load_dataset
from kgbench.errors import InputError

FILES = {"train.txt": b"007\tr\tb\r\nb\ts\tc", "valid.txt": b"007\ts\tc\n", "test.txt": b"c\tr\tA\n"}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `umls` from 127.0.0.1, with an empty cache. A test changes `server.files` to break it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path[1:]
            server.requests += 1
            if server.requests <= server.failures:
                return self.send_error(503)
            if name not in server.files:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", len(FILES[name]))
            self.end_headers()
            self.wfile.write(server.files[name])

        def log_message(self, *args):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.requests, server.cache = dict(FILES), 0, tmp_path / "cache" / "data" / "umls"
    server.failures = 0
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    url = f"http://127.0.0.1:{server.server_port}"
    pinned = [PinnedFile(name, hashlib.sha256(data).hexdigest(), f"{url}/{name}") for name, data in FILES.items()]
    monkeypatch.setitem(pinned_files(), "umls", pinned)
    monkeypatch.setattr(pooch, "os_cache", lambda project: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("KGBENCH_DATA", raising=False)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def local_copy(server, tmp_path, monkeypatch):
    folder = tmp_path / "sets" / "umls"
    folder.mkdir(parents=True)
    for name, data in FILES.items():
        (folder / name).write_bytes(data)
    monkeypatch.setenv("KGBENCH_DATA", str(folder.parent))
    return folder


def test_every_set_pins_its_splits_to_a_commit():
    assert len(catalogue_names()) == 37
    for name, files in catalogue.pinned_files().items():
        assert name.endswith("-text") or [pinned.file[:3] for pinned in files[:3]] == ["tra", "val", "tes"]
        assert all(re.fullmatch(r"\w{64}|git:\w{40}", pinned.checksum) for pinned in files)
        assert all(len(pinned.url.split("/")[5]) == 40 for pinned in files)


def test_a_set_is_downloaded_once(server):
    dataset = load_dataset("umls")
    assert (dataset.entities, dataset.relations) == (["007", "A", "b", "c"], ["r", "s"])
    assert (dataset.train.tolist(), dataset.test.tolist()) == ([[0, 0, 2], [2, 1, 3]], [[3, 0, 1]])
    assert load_dataset("umls").sha256 == dataset.sha256
    assert server.requests == 3


def test_a_download_is_tried_again(server):
    server.failures = 2
    assert load_dataset("umls").num_entities == 4
    assert server.requests == 5


def test_a_sets_text_and_false_rows_load_by_name(tmp_path, monkeypatch):
    files = {f"codex-s/{name}": data for name, data in FILES.items()}
    files |= {"codex-s/valid_negatives.txt": b"b\tr\tc\n", "codex-s/test_negatives.txt": b"c\tr\tb\n"}
    files |= {"wn18rr-text/entity2text.txt": b"007\tBond\n", "wn18rr-text/relation2text.txt": b"r\tknows\n"}
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    monkeypatch.setenv("KGBENCH_DATA", str(tmp_path))
    dataset = load_dataset("codex-s", nodes="wn18rr-text")
    assert (dataset.false["test"].tolist(), dataset.names) == ([[3, 0, 2]], {"007": "Bond", "r": "knows"})


def test_a_damaged_cache_is_downloaded_again(server):
    expected = load_dataset("umls").sha256
    (server.cache / "test.txt").write_bytes(b"c\tr")
    assert load_dataset("umls").sha256 == expected


@pytest.mark.parametrize(("served", "cause"), [(None, "404"), (b"007\ts\tX\n", "checksum"), (b"007", "")])
def test_a_failed_download_says_what_to_do_and_leaves_no_half_file(server, served, cause):
    del server.files["valid.txt"]
    if served:
        server.files["valid.txt"] = served
    with pytest.raises(InputError, match=rf"valid\.txt.*{cause}.*try again, or set KGBENCH_DATA"):
        load_dataset("umls")
    assert [path.name for path in server.cache.iterdir()] == ["train.txt"]


def test_a_local_copy_is_only_read(server, local_copy):
    assert load_dataset("umls").notices == ()
    assert server.requests == 0
    assert sorted(path.name for path in local_copy.parent.rglob("*")) == sorted([*FILES, "umls"])


def test_a_copy_in_the_working_folder_saves_the_download(server, local_copy, monkeypatch):
    monkeypatch.delenv("KGBENCH_DATA")
    monkeypatch.chdir(local_copy.parent)
    assert (load_dataset("umls").num_entities, server.requests) == (4, 0)


def test_a_changed_local_copy_is_used_with_a_notice(local_copy):
    (local_copy / "test.txt").write_text("c\tr\tnew\n")
    dataset = load_dataset("umls")
    assert "new" in dataset.entities
    assert "differs from the published umls in test.txt" in dataset.notices[0]


def test_a_partial_local_copy_is_refused(local_copy):
    (local_copy / "test.txt").unlink()
    with pytest.raises(InputError, match=r"Cannot read .*test\.txt.*Get it from http"):
        load_dataset("umls")


def test_a_set_that_kgbench_data_lacks_is_downloaded_to_the_cache(server, local_copy):
    local_copy.rename(local_copy.with_name("other"))
    assert load_dataset("umls").num_entities == 4
    assert server.requests == 3
    assert not local_copy.exists()


def test_kgbench_data_must_be_a_folder(server, tmp_path, monkeypatch):
    monkeypatch.setenv("KGBENCH_DATA", str(tmp_path / "typo"))
    with pytest.raises(InputError, match="not a folder"):
        load_dataset("umls")


def labelled(dataset, split):
    return [(dataset.entities[h], dataset.relations[r], dataset.entities[t]) for h, r, t in dataset.split(split)]


@pytest.mark.real_data
@pytest.mark.skipif(not os.environ.get("KGBENCH_DATA"), reason="KGBENCH_DATA is not set")
class TestRealSets:
    @staticmethod
    def lines(name, file):
        return [tuple(line.split("\t")) for line in (catalogue.locate(name)[0] / file).read_text().splitlines()]

    @pytest.mark.parametrize("name", [name for name in catalogue_names() if f"{name}-ind" in catalogue_names()])
    def test_an_inductive_set_brings_its_twin(self, name):
        dataset = load_dataset(name)
        assert dataset.notices == ()
        assert dataset.inductive.relations == dataset.relations
        assert labelled(dataset, "test") == sorted(self.lines(name, "test.txt"))
        assert labelled(dataset.inductive, "test") == sorted(self.lines(f"{name}-ind", "test.txt"))

    def test_an_uncertain_set_keeps_its_rows_and_gains_names(self):
        dataset, lines = load_dataset("cn15k"), self.lines("cn15k", "train.tsv")
        assert len(dataset.train) == len(lines)
        assert labelled(dataset, "train")[:2] == [("260", "isa", "13895"), ("693", "relatedto", "9231")]
        assert dataset.confidence["train"][-9:] == pytest.approx([float(line[3]) for line in lines[-9:]])
        assert (dataset.names["2"], len(dataset.names)) == ("paul", 15_000)
        assert load_dataset("ppi5k").names["1"] == "394.NGR_c11940"

    def test_a_set_and_its_folder_are_the_same_data(self):
        assert load_dataset("fb-toy").sha256 == load_dataset(path=catalogue.locate("fb-toy")[0]).sha256


def test_a_git_blob_hash_pins_a_file(tmp_path):
    (file := tmp_path / "file").write_bytes(b"test content\n")  # the example in the book Pro Git
    pinned = PinnedFile("file", "git:d670460b4b4aece5915caf5c68d12f560a9fe3e4", "")
    assert pinned.matches(file)
    file.write_bytes(b"test content")
    assert not pinned.matches(file)
