import csv
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import cv2
import numpy as np
import pytest
import yaml

from trapline.models.region.archive import read_rows
from trapline.models.region.fetching import Fetcher, RefusedError, UnavailableError
from trapline.models.region.licences import licence_of
from trapline.shared.errors import UserError
from trapline.shared.taxonomy.checklist import read_checklist

BY = "http://creativecommons.org/licenses/by/4.0/"
NO_MATCH = {"diagnostics": {"matchType": "NONE"}}
OCCURRENCE_TERMS = ["speciesKey", "species", "lifeStage", "recordedBy"]
MEDIA_TERMS = ["type", "identifier", "license", "creator"]


class Host(ThreadingHTTPServer):
    """GBIF and a photo host in one, on loopback."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.matches, self.asked = {}, []
        self.files = {}  # path: content, or a list of replies to give in turn


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.server.asked.append(url.path)
        reply = self.server.files.get(url.path, (404, {}))
        if url.path == "/v2/species/match":
            name = parse_qs(url.query)["scientificName"][0]
            reply = json.dumps(self.server.matches.get(name, NO_MATCH)).encode()
        elif isinstance(reply, list):
            reply = reply.pop(0)
        status, headers = (200, {}) if isinstance(reply, bytes) else reply
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply if status == 200 else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Host() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run(trapline, host, tmp_path):
    def dataset(checklist, *options):
        (tmp_path / "list.csv").write_text(checklist)
        common = "--out", tmp_path / "out", "--gbif-url", host.url, "--rate", 1000, "--json"
        done = trapline("dataset", tmp_path / "list.csv", *common, *options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return dataset


def match(species, key, match_type="EXACT", status="ACCEPTED"):
    names = {"CLASS": "Insecta", "FAMILY": "Noctuidae", "GENUS": species.split()[0]}
    lineage = [{"key": "1", "name": name, "rank": rank} for rank, name in names.items()]
    return {
        "usage": {"key": "2", "name": species, "rank": "SPECIES", "status": status},
        "classification": [*lineage, {"key": str(key), "name": species, "rank": "SPECIES"}],
        "diagnostics": {"matchType": match_type},
    }


def photo(seed, side=300):
    blots = np.random.default_rng(seed).integers(0, 256, (20, 20, 3), np.uint8)
    picture = cv2.resize(cv2.resize(blots, (600, 600)), (side, side), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", picture)[1].tobytes()


def write_archive(path, occurrences, media):
    def table(tag, key, row_type, file, terms):
        fields = "".join(
            f'<field index="{at}" term="terms/{term}"/>' for at, term in enumerate(terms, 1)
        )
        return (
            f'<{tag} rowType="terms/{row_type}" fieldsTerminatedBy="\\t" fieldsEnclosedBy="">'
            f'<files><location>{file}</location></files><{key} index="0"/>{fields}</{tag}>'
        )

    core = table("core", "id", "Occurrence", "o.txt", OCCURRENCE_TERMS)
    extension = table("extension", "coreid", "Multimedia", "m.txt", MEDIA_TERMS)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("meta.xml", f"<archive>{core}{extension}</archive>")
        for name, rows in ("o.txt", occurrences), ("m.txt", media):
            archive.writestr(name, "".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


def table_in(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_synonyms_are_merged_and_doubtful_names_listed(run, host, tmp_path):
    host.matches = {
        "Noctua comes": match("Noctua comes", 10),
        "Triphaena comes": match("Noctua comes", 10, status="SYNONYM"),
        "Noctua pronubba": match("Noctua pronuba", 11, "VARIANT"),
    }
    listed = "Noctua comes Hb.\nTriphaena comes\nNoctua pronubba\nNoctua nonesuch\nNoctua sp.\n"
    summary = run(listed)

    assert summary["species"] == ["Noctua comes", "Noctua pronuba"]
    assert summary["synonyms"]["Triphaena comes"] == "Noctua comes"
    assert {row["name"]: row["used_as"] for row in table_in(tmp_path / "out/doubtful.csv")} == {
        "Noctua pronubba": "Noctua pronuba",
        "Noctua nonesuch": "",
        "Noctua sp.": "",
    }
    comes = read_checklist(tmp_path / "out/checklist.csv").taxonomy().find("Triphaena comes")
    assert (comes.gbif_key, comes.at("family").name) == (10, "Noctuidae")
    assert (run(listed), len(host.asked)) == (summary, 4)


def test_only_good_photos_are_kept_and_each_is_credited(run, host, tmp_path):
    served = {
        "good": photo(1),
        "moved": (302, {"Location": "/elsewhere"}),
        "elsewhere": photo(2),
        "smaller-copy": photo(1, side=200),
        "thumbnail": photo(3, side=64),
        "page": b"<html>",
        "placeholder-a": photo(4),
        "placeholder-b": photo(4),
    }
    host.files = {f"/{name}": content for name, content in served.items()}
    comes = [
        "good",
        "moved",
        "smaller-copy",
        "thumbnail",
        "page",
        "gone",
        "placeholder-a",
        "drawer",
    ]
    media = [(1, "StillImage", f"{host.url}/{name}", BY, "=Ann") for name in comes] + [
        (1, "Sound", f"{host.url}/sound", BY, ""),
        (1, "StillImage", f"{host.url}/reserved", "All rights reserved", ""),
        (1, "StillImage", f"{host.url}/nc", "CC BY-NC 4.0", ""),
        (2, "StillImage", f"{host.url}/caterpillar", BY, ""),
        (3, "StillImage", f"{host.url}/placeholder-b", BY, ""),
        (3, "StillImage", f"{host.url}/drawer", BY, ""),
        (4, "StillImage", f"{host.url}/unlisted", BY, ""),
    ]
    occurrences = [(1, 10, "", "Adult"), (2, 10, "", "LARVA"), (3, 99, "Noctua pronuba"), (4, 12)]
    archive = write_archive(tmp_path / "gbif.zip", occurrences, media)

    summary = run("species,gbif_key\nNoctua comes,10\nNoctua pronuba,11\n", "--archive", archive)

    assert summary["by_species"] == {"Noctua comes": 2, "Noctua pronuba": 0}
    assert summary["dropped"] == {
        "HTTP 404": 1,
        "duplicate": 5,
        "licence cc-by-nc": 1,
        "no open licence": 1,
        "not a photo": 1,
        "not a whole photo": 1,
        "not an adult": 1,
        "thumbnail": 1,
    }
    assert not {"/sound", "/reserved", "/nc", "/caterpillar", "/drawer"} & set(host.asked)
    credits = table_in(tmp_path / "out/credits.csv")
    assert {tmp_path / "out" / row["file"] for row in credits} == set(tmp_path.glob("out/*/*"))
    assert {(row["creator"], row["licence"]) for row in credits} == {("'=Ann", BY)}


def test_a_second_run_fetches_only_what_is_lacking(run, host, tmp_path):
    host.files = {f"/{n}": photo(n) for n in range(6)}
    media = [(n, "StillImage", f"{host.url}/{n}", BY) for n in range(6)]
    archive = write_archive(tmp_path / "gbif.zip", [(n, 10) for n in range(6)], media)
    arguments = "species,gbif_key\nNoctua comes,10\n", "--archive", archive, "--per-species"

    assert (run(*arguments, 3)["photos"], len(host.asked)) == (3, 3)
    unfetched = min(set(host.files) - set(host.asked))
    host.files[unfetched] = [(503, {})] * 3 + [host.files[unfetched]]
    summary = run(*arguments, 6)
    assert (summary["photos"], summary["to_retry"]) == (5, {"127.0.0.1: HTTP 503": 1})
    assert (run(*arguments, 6)["photos"], len(host.asked)) == (6, 6 + 3)


class Clock:
    now = 0.0

    def sleep(self, seconds):
        self.now += seconds


def test_requests_are_paced_and_retry_after_is_obeyed(host):
    clock = Clock()
    fetcher = Fetcher(2, ["127.0.0.1"], lambda: clock.now, clock.sleep)
    host.files = {"/a": b"a", "/busy": [(429, {"Retry-After": "7"}), b"b"], "/down": (500, {})}
    assert [fetcher.get(f"{host.url}/a") for _ in range(3)] == [b"a"] * 3
    assert clock.now == 1
    assert (fetcher.get(f"{host.url}/busy"), clock.now) == (b"b", 1.5 + 7)
    for _ in range(20):
        with pytest.raises(UnavailableError):
            fetcher.get(f"{host.url}/down")
    assert host.asked.count("/down") == 15


def test_records_cannot_send_the_fetcher_to_a_private_host_or_a_file(host, tmp_path):
    for address in f"{host.url}/a", (tmp_path / "a.jpg").as_uri(), "no address":
        with pytest.raises(RefusedError):
            Fetcher(1000).get(address)
    assert host.asked == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("CC_BY_NC_4_0", "cc-by-nc"),
        ("https://creativecommons.org/licenses/by-nc-sa/3.0/nl/", "cc-by-nc-sa"),
        ("CC BY NonCommercial", "cc-by-nc"),
        ("http://creativecommons.org/publicdomain/zero/1.0/legalcode", "cc0"),
        ("© Photo by Ann", None),
    ],
)
def test_licences(text, name):
    assert licence_of(text) == name


def test_an_archive_cut_short_is_refused(tmp_path):
    archive = write_archive(tmp_path / "gbif.zip", [(1, 10)], [])
    archive.write_bytes(archive.read_bytes()[:-40])
    with pytest.raises(UserError, match="not a whole Darwin Core Archive"):
        list(read_rows(archive, "Occurrence", ["species"]))


def test_gbifs_recorded_replies(real_data, run, host):
    recorded = yaml.safe_load((real_data / "taxonomy/gbif-match-v2-replies.yml").read_text())
    for exchange in recorded["http_interactions"]:
        reply = json.loads(exchange["response"]["body"]["string"])
        asked = parse_qs(urlsplit(exchange["request"]["uri"]).query)
        host.matches.setdefault(asked.get("scientificName", ["Agra schwarzeneggeri"])[0], reply)

    summary = run("Agra schwarzeneggeri Erwin, 2002\nCalopteryx fakeus\nCalopteryx splendens\n")

    assert summary["species"] == ["Agra schwarzeneggeri"]
    assert summary["doubtful"] == {
        "Calopteryx fakeus": "not known to GBIF",
        "Calopteryx splendens": "matched only to a higher rank",
    }


def test_a_real_download(real_data, run, host, tmp_path):
    """Its photos are given a licence, which most lack, and addresses on loopback."""
    with (
        zipfile.ZipFile(real_data / "taxonomy/gbif-download.zip") as real,
        zipfile.ZipFile(tmp_path / "gbif.zip", "w") as copy,
    ):
        for name in "meta.xml", "occurrence.txt":
            copy.writestr(name, real.read(name))
        rows = [line.split("\t") for line in real.read("multimedia.txt").decode().splitlines()]
        for number, row in enumerate(rows[1:]):
            row[3], row[13] = f"{host.url}/{number}", BY
            host.files[f"/{number}"] = photo(number)
        copy.writestr("multimedia.txt", "\n".join("\t".join(row) for row in rows))
    occurrences = dict(read_rows(tmp_path / "gbif.zip", "Occurrence", ["species"]))
    species = [occurrences[row[0]] for row in rows[1:] if occurrences[row[0]]]
    name = max(set(species), key=species.count)
    host.matches[name] = match(name, 1)

    summary = run(name, "--archive", tmp_path / "gbif.zip")

    assert summary["by_species"] == {name: species.count(name)}
