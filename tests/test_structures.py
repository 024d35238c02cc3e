from xml.etree.ElementTree import fromstring

import networkx as nx
import pandas as pd
import pygraphviz
import pytest
from example_models import AWKWARD_STATES, assert_same_nodes, awkward_discrete, with_everything

from traitnet._core.errors import InputError
from traitnet.io.networks.formats import load, save
from traitnet.io.networks.structures import read_edge_values, read_structure
from traitnet.io.results import write_table
from traitnet.network.edges import edge_table
from traitnet.network.structure import Structure

EDGES = {("a", "b"), ("a", "c"), ("b", "c")}


@pytest.fixture
def file(tmp_path):
    def file(text, name="edges.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return file


@pytest.mark.parametrize(
    "text",
    [
        "from,to\na,b\na,c\nb,c\n",
        "a,b\na,c\nb,c\n",
        "Target,weight,SOURCE\nb,1,a\nc,1,a\nc,1,b\nc,1,b\n",
        "parent\tchild\na\tb\na\tc\nb\tc\n",
        "from,to,directed,strength\na,b,true,\na,c,TRUE,2\nb,c,1,3\n",
        '"","from","to"\n"1","a","b"\n"2","a","c"\n"3","b","c"\n',
        '"","V1","V2"\n"1","a","b"\n"2","a","c"\n"3","b","c"\n',
        "trait,marker,lod,significant\nb,a,9,true\nc,a,8,true\na,c,1,false\nc,b,7,true\n",
        ",a,b,c\na,0,1,1\nb,0,0,1\nc,0,0,0\n",
        "gene,c,a,b\nb,1,,\nc,,,\na,1,,1\n",
        "a,b,c\n0,0.5,-2\n0,0,1.0\n0,0,0\n",
        '"","a","b","c"\n"1",FALSE,TRUE,TRUE\n"2",FALSE,FALSE,TRUE\n"3",FALSE,FALSE,FALSE\n',
        '"from" "to"\n"1" "a" "b"\n"2" "a" "c"\n"3" "b" "c"\n',
        "a\tb\tc\na\t0\t1\t1\nb\t0\t0\t1\nc\t0\t0\t0\n",
        "[a][b|a][c|a:b]\n",
        '[1] "[c|a:b][a]\n  [b|a]"\n',
    ],
)
def test_every_way_to_write_one_graph(file, text):
    structure = read_structure(file(text))
    assert sorted(structure.edges) == sorted(EDGES)
    assert sorted(structure.nodes) == ["a", "b", "c"]
    assert not structure.undirected


def test_structures_from_python():
    graph = nx.DiGraph(sorted(EDGES))
    sources = [
        "[a][b|a][c|a:b]",
        EDGES,
        graph.edges,
        pd.DataFrame(sorted(EDGES)),
        pd.DataFrame(sorted(EDGES), columns=["from", "to"]).to_numpy(),
        nx.to_pandas_edgelist(graph).iloc[::-1],
        nx.to_pandas_edgelist(graph).set_index(["source", "target"]),
        nx.to_pandas_adjacency(graph),
        Structure(("a", "b", "c"), tuple(EDGES)),
    ]
    for source in sources:
        assert set(read_structure(source).edges) == EDGES


def test_no_edges_and_a_result_table_saved_as_json(tmp_path):
    assert read_structure([]) == Structure((), ())
    write_table(edge_table(with_everything()), tmp_path / "edges.json")
    found, expected = read_structure(tmp_path / "edges.json"), with_everything()
    assert (found.edges, found.undirected) == (expected.edges, expected.undirected)


def test_a_model_gives_its_structure(tmp_path):
    save(with_everything(), tmp_path / "model.json")
    for source in (with_everything(), tmp_path / "model.json"):
        assert read_structure(source) == with_everything().structure


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("from,to\n", ()),
        ("from,to\n0,1\n2,0\n", (("0", "1"), ("2", "0"))),
        ("a,b\n", (("a", "b"),)),
        ("1,2\n2,3\n3,4\n", (("1", "2"), ("2", "3"), ("3", "4"))),
        ("V1,V2\nV2,V3\n", (("V1", "V2"), ("V2", "V3"))),
        ("a,b\n0,1\n0,0\n", (("a", "b"),)),
        ("from,to\nNA,007\n", (("NA", "007"),)),
        ("a,b\nb,a\n", (("a", "b"),)),
        ("from,to\na,b\nb,c\nc,a\n", (("a", "b"), ("b", "c"), ("c", "a"))),
        ("from,to,directed\na,b,true\nb,a,true\n", (("a", "b"), ("b", "a"))),
    ],
)
def test_small_tables_are_not_mistaken_for_another_kind(file, text, edges):
    assert read_structure(file(text)).edges == edges


@pytest.mark.parametrize(
    "text", ["from,to\na,b\nb,c\nb,a\n", ",a,b,c\na,0,1,0\nb,1,0,1\nc,0,0,0\n"]
)
def test_opposite_edges_are_one_undirected_edge_unless_kept_apart(file, text):
    merged, apart = read_structure(file(text)), read_structure(file(text), merge_opposites=False)
    assert (merged.edges, merged.undirected) == ((("a", "b"), ("b", "c")), {("a", "b")})
    assert (set(apart.edges), apart.undirected) == ({("a", "b"), ("b", "a"), ("b", "c")}, set())


def test_nodes_without_edges_are_kept(file):
    assert read_structure("[a][z][b|a]").nodes == ("a", "z", "b")
    assert read_structure(file("a,z,b\n0,0,1\n0,0,0\n0,0,0\n")).nodes == ("a", "z", "b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to\na,b\nc,\n", "row 2 of .*column 'to', must name a node"),
        ("from,to,directed\na,b,maybe\n", "'maybe' in row 1 .*true or false"),
        ("id,a,b,c\ns1,1,2,3\n", "Cannot find edges .*id, a, b, c"),
        (",a,b,c\na,0,1,0\nb,0,0,1\nd,0,0,0\n", "differ in c, d"),
        (",a,b\na,0,NA\nb,0,0\n", "'NA' in row 1 .*column 'b'"),
        (",a,b\na,0,0.9\nb,0.1,0\n", "the opposite edge has another weight"),
        ("[a][b|a:][c]", r"at '\[b\|a:\]"),
        ("[a][b|a", r"at '\[b\|a'"),
        ("[a][b][b|a]", "b has two entries"),
    ],
)
def test_a_bad_structure_is_refused_with_its_place(file, text, message):
    with pytest.raises(InputError, match=message):
        read_structure(file(text))


@pytest.mark.parametrize("source", [["ab", "bc"], [("a", "b", "c")], {"a": ["b"]}, None])
def test_only_pairs_are_edges(source):
    with pytest.raises(InputError, match="is not an edge"):
        read_structure(source)


def test_edge_values(file):
    table = file("From,To,Odds\na,b,10\nb,a,0.5\n")
    assert read_edge_values(table, "odds") == {("a", "b"): 10, ("b", "a"): 0.5}
    for rows, message in [("a,b,high", "'high' in row 1"), ("a,b,1\na,b,2", "second value")]:
        with pytest.raises(InputError, match=message):
            read_edge_values(file(f"from,to,odds\n{rows}\n"), "odds")
    with pytest.raises(InputError, match="no column 'odds'"):
        read_edge_values(file("from,to\na,b\n"), "odds")


@pytest.mark.parametrize("name", ["edges.csv", "edges.tsv", "edges.TSV.gz", "edges.xlsx"])
def test_a_saved_edge_list_reads_back(tmp_path, name):
    edges = (("+/+", "=x"), ("=x", 'a,"b"'), ("NA", "007"))
    structure = Structure(("+/+", "=x", 'a,"b"', "NA", "007"), edges, frozenset(edges[1:2]))
    save(structure, tmp_path / name)
    assert read_structure(tmp_path / name) == structure


def test_graphml_carries_roles_and_edge_figures(tmp_path):
    save(with_everything(), tmp_path / "model.graphml")
    graph = nx.read_graphml(tmp_path / "model.graphml")
    assert set(graph.edges) == set(with_everything().edges)
    assert graph.nodes["e5"] == {"name": "e5", "role": "trait", "type": "continuous"}
    assert graph.nodes["Q2"]["role"] == "genotype"
    figures = {"directed": False, "strength": 3.25, "support": 1.0, "direction_support": 0.75}
    assert graph.edges["Q 1", "Q2"] == figures
    assert "strength" not in graph.edges["e5", "weight (g)"]


def test_dot_carries_roles_and_edge_figures(tmp_path):
    save(with_everything(), tmp_path / "model.dot")
    graph = pygraphviz.AGraph(tmp_path / "model.dot")
    assert set(graph.edges()) == set(with_everything().edges)
    assert graph.get_node("Q2").attr["role"] == "genotype"
    edge = graph.get_edge("Q 1", "Q2").attr
    assert (edge["dir"], edge["strength"], edge["support"]) == ("none", "3.25", "1.0")


def test_names_stay_text_in_drawings(tmp_path):
    names = [*AWKWARD_STATES, '"] -> x [a="', "ends\\", "\\N"]
    for name in ("star.graphml", "star.dot"):
        save(Structure(tuple(names), tuple((names[0], n) for n in names[1:])), tmp_path / name)
    assert list(nx.read_graphml(tmp_path / "star.graphml")) == names
    svg = pygraphviz.AGraph(tmp_path / "star.dot").draw(format="svg", prog="dot")
    shown = [text.text for text in fromstring(svg).findall(".//{*}text")]
    assert sorted(shown) == sorted(names)


def test_convert_between_models(run, tmp_path):
    save(awkward_discrete(), tmp_path / "a.json")
    for source, target in [("a.json", "b.bif"), ("b.bif", "c.net.gz"), ("c.net.gz", "d.json")]:
        assert run("convert", tmp_path / source, tmp_path / target).status == 0
    assert_same_nodes(load(tmp_path / "d.json"), awkward_discrete())


def test_convert_a_bare_structure(run, tmp_path):
    result = run("convert", "[a][z][b|a]", tmp_path / "edges.tsv")
    assert (tmp_path / "edges.tsv").read_text() == "from\tto\tdirected\na\tb\ttrue\n"
    assert "without an edge: z" in result.err
    assert "traitnet fit" in run("convert", tmp_path / "edges.tsv", tmp_path / "m.bif").error
    assert ".graphml" in run("convert", tmp_path / "edges.tsv", tmp_path / "m.xyz").error
    assert [path.name for path in tmp_path.iterdir()] == ["edges.tsv"]
