import pytest
from hypothesis import given
from hypothesis import strategies as st

from trapline.shared.errors import UserError
from trapline.shared.taxonomy.checklist import MAX_BYTES, parse_checklist, read_checklist
from trapline.shared.taxonomy.names import canonical_name, canonical_names
from trapline.shared.taxonomy.tree import Taxon, Taxonomy, taxon_from

CLEAN = """species,accepted_name,family,gbif_key
Noctua pronuba,Noctua pronuba,Noctuidae,4532122
Cenopis niveana,Sparganothis niveana,Tortricidae,1739620
Tethea or,Tethea or,Drepanidae,
"""
FROM_EXCEL = """\ufeffMoths of the valley, 2026;;;
;;;
SPECIES;Accepted Name;FAMILY;GBIF key
NOCTUA PRONUBA (Linnaeus, 1758);Noctua Pronuba L.;NOCTUIDAE;4.532.122

 cenopis  niveana Wlsm.;Sparganothis\u00a0niveana (Walsingham, 1879);tortricidae;1739620,0
"Tethea or ([Denis & Schiffermüller], 1775)";Tethea or D.& S.;Drepanidae;NA
;;;
""".replace("\n", "\r\n")


def understood(text):
    entries = parse_checklist(text.encode(), "list.csv").entries
    return [(entry.name, entry.taxon, entry.taxon.gbif_key) for entry in entries]


def test_a_checklist_saved_from_excel_reads_the_same_as_a_clean_one():
    assert understood(FROM_EXCEL) == understood(CLEAN) == understood(CLEAN.replace(",", "\t"))
    name, taxon, key = understood(CLEAN)[1]
    assert (name, key) == ("Cenopis niveana", 1739620)
    lineage = [above.name for above in taxon.lineage]
    assert lineage == ["Insecta", "Tortricidae", "Sparganothis", "Sparganothis niveana"]


@pytest.mark.parametrize(
    "text",
    [
        "Noctua pronuba\nTethea or\n",
        "Noctua pronuba (Linnaeus, 1758)\rTethea or Denis, 1775\r",
        "Genus;Species\nNoctua;pronuba\nTethea;or\n",
        "No,Name,Scientific name\n1,Large Yellow Underwing,Noctua pronuba\n2,Lutestring,Tethea or",
        "Species\nNoctua pronuba\nSpecies\nTethea or\n",
        "Checklist of the moths of Kent\n\nNoctua pronuba\nTethea or\n",
        "1;Noctua pronuba\n2;Tethea or\n",
        "sep=;\nspecies;n\nNoctua pronuba;3\nTethea or;1\n",
    ],
)
def test_other_layouts(text):
    assert [name for name, *_ in understood(text)] == ["Noctua pronuba", "Tethea or"]


@pytest.mark.parametrize(
    ("written", "names"),
    [
        ("Noctua (Noctua) pronuba pronuba", ["Noctua pronuba"]),
        ("Xestia C-nigrum L.", ["Xestia c-nigrum"]),
        ("Cossus cossus", ["Cossus cossus"]),
        ("Noctua Linnaeus, 1758", ["Noctua"]),
        ("Mesapamea spec", ["Mesapamea"]),
        ("Oligia (prov. plcmt.) modica", ["Oligia modica"]),
        ("Thera variata or britannica", ["Thera variata", "Thera britannica"]),
        ("Noctua janthe/janthina", ["Noctua janthe", "Noctua janthina"]),
        ("Noctua pronuba, L.", ["Noctua pronuba"]),
        ("Noctuidae.", ["Noctuidae"]),
        ("Agrotis gr. segetum", ["Agrotis"]),
        ("<i>Noctua</i> *comes*", ["Noctua comes"]),
        ("Isoe\u0308tes lacustris", ["Isoetes lacustris"]),
        ("=SUM(A1)", []),
    ],
)
def test_names(written, names):
    assert canonical_names(written) == names


@given(st.text(max_size=60))
def test_a_canonical_name_stays_as_it_is(text):
    assert canonical_name(canonical_name(text)) == canonical_name(text)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "found no species"),
        (b"site,count\n1,2\n", "found no species"),
        (b"family,gbif key\nNoctuidae,2\n", "found no species"),
        ("Noctua pronuba".encode("utf-16"), "CSV UTF-8"),
        (b"x" * (MAX_BYTES + 1), "at most"),
    ],
    ids=["empty", "other table", "no names", "utf-16", "huge"],
)
def test_what_is_no_checklist_is_refused_by_its_cause(content, cause):
    with pytest.raises(UserError, match=cause):
        parse_checklist(content, "list.csv")


def test_rows_without_a_name_are_reported():
    checklist = parse_checklist(b"species\nNoctua pronuba\n12 ?\n", "list.csv")
    assert checklist.unread == ("line 3: 12 ?",)


def test_a_taxonomy_finds_and_searches_by_synonym():
    taxonomy = parse_checklist(CLEAN.encode(), "list.csv").taxonomy()
    assert taxonomy.find("cenopis niveana Wlsm.").name == "Sparganothis niveana"
    assert [taxon.name for taxon in taxonomy.search("cen niv")] == ["Sparganothis niveana"]
    inside = {taxon.name for taxon in taxonomy.within("Noctuidae")}
    assert inside == {"Noctuidae", "Noctua", "Noctua pronuba"}
    assert "Noctua comes" not in taxonomy


def test_the_fuller_placement_wins_and_names_never_loop():
    taxonomy = Taxonomy([taxon_from({"genus": "Noctua", "species": "Noctua comes"})])
    taxonomy.add(taxon_from({"family": "Noctuidae", "genus": "Noctua"}))
    taxonomy.add(Taxon("Noctuidae", "family", taxonomy.find("Noctua comes")))
    lineage = [taxon.name for taxon in taxonomy.find("Noctua comes").lineage]
    assert lineage == ["Insecta", "Noctuidae", "Noctua", "Noctua comes"]


def test_the_real_checklists(real_data):
    checklist = read_checklist(real_data / "taxonomy/UK-Denmark_Moth-List_14Sep2023.csv")
    taxonomy = checklist.taxonomy()
    assert (len(checklist.entries), checklist.unread) == (3022, ())
    assert taxonomy.find("Eriocrania unimaculella").name == "Heringocrania unimaculella"
    # The list gives it both as accepted and as a synonym of Orthosia cerasi.
    assert taxonomy.find("Orthosia cruda").name == "Orthosia cruda"
