"""The installed package, against published figures and against the command."""

import csv
import io
import json
import multiprocessing
import pickle
import re
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import networkx
import pandas
import pytest
import topoc

REPOSITORY = Path(__file__).parents[2]
SUPERPOD = "std/clusters/superpod-h100"
PURCHASE = REPOSITORY / "examples/purchase.kdl"
SMALL = """
param hosts 4
param joined #true
system box { nics count=1 speed="100Gbps"; }
cluster c {
    hosts box count=hosts
    fabric f clos { tier leaf down=2; tier spine count=1 when=joined; }
}
workload sum { all-reduce size="1GB" repeat=3; }
"""

pytestmark = pytest.mark.filterwarnings("ignore::topoc.Note")


def command(*arguments, status=0):
    program = Path(sys.executable).with_name("topoc")
    run = subprocess.run(
        [program, *map(str, arguments)], capture_output=True, check=False
    )
    assert run.returncode == status, run.stderr
    return run.stdout


@pytest.fixture(scope="module")
def pod():
    return topoc.load(SUPERPOD, nodes=127)


def test_the_summary_and_the_files_are_the_commands(pod, tmp_path):
    shown = command("show", SUPERPOD, "--set", "nodes=127", "--format", "json")
    assert pod.summary == json.loads(shown)
    command("build", SUPERPOD, "--set", "nodes=127", "--emit", "simai", "-o", tmp_path)
    assert pod.emit("simai") == {
        file.name: file.read_bytes() for file in tmp_path.iterdir()
    }


def test_pandas_takes_the_rows_of_nvidias_superpod(pod):
    cables, bill = pandas.DataFrame(pod.cables()), pandas.DataFrame(pod.bom())
    assert cables.groupby("tier").size().to_dict() == {"leaf": 1016, "spine": 1024}
    assert cables["rail"].max() == 7 and cables["length_m"].dtype == float
    assert bill[bill["at"] == "switch"]["quantity"].sum() == 1536
    assert cables["gbps"].sum() == 2040 * 400
    assert bill["cost"].isna().all()


def test_the_graph_has_an_edge_for_each_cable(pod):
    graph = pod.to_networkx()
    assert isinstance(graph, networkx.MultiGraph)
    assert (graph.number_of_nodes(), graph.number_of_edges()) == (1016 + 48, 2040)
    assert networkx.shortest_path_length(graph, "host0-acc0", "host1-acc0") == 2
    assert networkx.shortest_path_length(graph, "host0-acc0", "host1-acc1") == 4
    leaf = "compute-leaf-p0-b0-s0-r0"
    assert graph.nodes[leaf] == {"role": "switch", "tier": "leaf"}
    assert graph.degree(leaf, weight="gbps") == 64 * 400
    assert graph["host0-acc0"][leaf][0]["b_port"] == "swp1"
    assert sum("<edge " in line for line in networkx.generate_graphml(graph)) == 2040


@pytest.mark.parametrize("name", ["tpu-slice", "leonardo", "slimfly", "lumi-g"])
def test_other_kinds_of_fabric_are_graphs_too(name):
    design = topoc.load(f"std/clusters/{name}")
    assert (
        design.to_networkx().number_of_edges() == design.summary["fabrics"][0]["links"]
    )


def test_an_estimate_is_what_hand_arithmetic_gives():
    design = topoc.loads(SMALL, hosts=2)
    # Each of two ranks sends half of a gigabyte twice, at 12.5 GB/s.
    assert design.estimate("all-reduce", "1GB").seconds == pytest.approx(0.08)
    assert design.estimate("all-reduce", 10**9).rows[0]["bottleneck.tier"] == "leaf"
    assert design.estimate().seconds == pytest.approx(0.24)


def test_failures_are_drawn_as_the_command_draws_them(pod):
    flags = "--collective all-to-all --size 1GiB --fail links=0.02 --trials 3 --seed 5"
    printed = command(
        "estimate", SUPERPOD, "--set", "nodes=127", "--format=csv", *flags.split()
    )
    header, row = (line.split(",") for line in printed.decode().splitlines())
    found = pod.estimate("all-to-all", "1GiB", fail_links=0.02, trials=3, seed=5)
    assert found.seconds == pytest.approx(float(row[header.index("seconds")]))
    assert found.seconds > pod.estimate("all-to-all", "1GiB").seconds


@pytest.mark.parametrize(
    "arguments, keywords, message",
    [
        (["allreduce", "1GB"], {}, "all-reduce"),
        (["all-reduce", "1Gb/s"], {}, "is no size"),
        (["all-reduce"], {}, "with its size"),
        (["all-reduce", 1], {"stride": 0}, "at least 1"),
        (["all-reduce", 1], {"fail_links": 5}, "from 0 to 1"),
        (["all-reduce", 1], {"routing": "best"}, "adaptive"),
    ],
)
def test_a_wrong_argument_is_named(pod, arguments, keywords, message):
    with pytest.raises(ValueError, match=message):
        pod.estimate(*arguments, **keywords)


def test_a_refusal_has_the_diagnostics_of_the_command():
    with pytest.raises(topoc.Error, match="has no path") as refused:
        topoc.loads(SMALL, joined=False)
    assert refused.value.diagnostics[0]["code"] == "capacity::reach"
    assert (
        pickle.loads(pickle.dumps(refused.value)).diagnostics
        == refused.value.diagnostics
    )
    with pytest.raises(topoc.Error, match="did you mean `nodes`"):
        topoc.load(SUPERPOD, node=1)
    with pytest.raises(topoc.Error, match="superpod-h100"):
        topoc.load("std/clusters/superpod-h10")
    with pytest.raises(topoc.Error, match="simai"):
        topoc.loads(SMALL).emit("simia")
    with pytest.raises(FileNotFoundError, match="none.kdl"):
        topoc.load("none.kdl")


def test_a_time_without_the_ranks_that_are_cut_off_says_so():
    with pytest.warns(topoc.DesignWarning, match="cut-off"):
        found = topoc.loads(SMALL).estimate("all-reduce", 1e9, fail_links=0.4)
    assert found.cut_off > 0 and f"cut_off={found.cut_off}" in repr(found)


def test_no_approximation_is_silent():
    with pytest.warns(topoc.Note, match="count as instant"):
        topoc.loads(SMALL).estimate()
    with pytest.warns(topoc.DesignWarning, match="design::straddle") as caught:
        topoc.loads(SMALL.replace("count=1 speed", "count=3 speed"))
    assert caught[0].filename == __file__


def test_a_load_follows_the_files(tmp_path, monkeypatch):
    (tmp_path / "site.kdl").write_text('use "parts"\ncluster c { hosts box count=1; }')
    monkeypatch.setenv("TOPOC_PATH", str(tmp_path))
    for count in (1, 2):
        system = f'system box {{ accelerators chip count={count}; scale-up mesh speed="1G"; }}'
        (tmp_path / "parts.kdl").write_bytes(
            f"\ufeffaccelerator chip\r\n{system}".encode()
        )
        assert topoc.load(tmp_path / "site.kdl").summary["accelerators"] == count


def test_a_sweep_is_a_table_with_its_refused_rows():
    rows = topoc.sweep(
        SUPERPOD, {"nodes": [3000, 127, 31]}, minimize="compute.switches"
    )
    table = pandas.DataFrame(rows)
    assert table["nodes"].tolist() == [31, 127, 3000]
    assert table["compute.switches"].tolist()[:2] == [12, 48]
    assert table["ok"].tolist() == [True, True, False] and table["code"].notna().iloc[2]
    assert (
        topoc.sweep(SUPERPOD, {"nodes": [1, 3000]}, columns="nodes")[1]["nodes"] == 3000
    )
    assert len(topoc.sweep(PURCHASE, {"taper": "1:1..2:1"}, nodes=4, final=8)) == 2
    with pytest.raises(topoc.Error, match="the limit is 100000"):
        topoc.sweep(SUPERPOD, {"nodes": range(1, 10**12)})


def test_other_threads_run_during_a_sweep():
    # With this interval a thread keeps the GIL until it lets go by itself.
    interval, turns = sys.getswitchinterval(), 0
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(
            target=topoc.sweep, args=(SUPERPOD, {"nodes": "1..2048"})
        )
        worker.start()
        while worker.is_alive():
            turns += 1
            worker.join(0.001)
    finally:
        sys.setswitchinterval(interval)
    assert turns > 3


def swept(nodes):
    return topoc.sweep(SUPERPOD, {"nodes": [nodes, 1]})[0]["compute.switches"]


def test_a_forked_child_can_sweep_after_its_parent():
    assert swept(31) == 12
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(swept, [63]).get(120) == 24


def test_verify_judges_a_snapshot(tmp_path):
    snapshot = tmp_path / "host.json"
    command("observe", "--save", snapshot)
    draft = command("import", "hwloc").decode()
    assert topoc.loads(draft).verify(snapshot)
    verdict = topoc.loads("system big { cpu cores=4000; }").verify(snapshot)
    assert not verdict and verdict.diagnostics[0]["code"] == "verify::cpu"
    both = topoc.loads(draft + "system big { cpu cores=4000; }")
    with pytest.raises(topoc.Error, match="which system is meant"):
        both.verify(snapshot)
    assert not both.verify(snapshot, system="big")
    snapshot.write_text("{}")
    with pytest.raises(topoc.Error, match="observe::snapshot"):
        topoc.loads(draft).verify(snapshot)


def test_a_verdict_says_what_it_has_not_checked(tmp_path):
    dump, snapshot = tmp_path / "host.xml", tmp_path / "host.json"
    subprocess.run(
        ["lstopo-no-graphics", "-i", "pack:1 core:64 pu:1", dump], check=True
    )
    command("observe", "--assume-hwloc-xml", dump, "--save", snapshot)
    design = topoc.loads(SMALL.replace("box {", "box { cpu cores=64;"))
    with pytest.warns(topoc.Note, match="read from a description") as caught:
        verdict = design.verify(snapshot)
    assert verdict.hosts_left_out == 3
    assert verdict.notes == [str(note.message) for note in caught]


def test_the_command_gathers_ranks_through_mpi():
    program = Path(sys.executable).with_name("topoc")
    launch = [
        "mpirun.mpich",
        "-n",
        "2",
        program,
        "observe",
        "--gather",
        "mpi",
        "--format=json",
    ]
    observed = json.loads(
        subprocess.run(launch, capture_output=True, check=True).stdout
    )
    assert [len(host["mpi"]) for host in observed["nodes"]] == [2]
    command("check", "none.kdl", status=2)


def test_a_design_draws_itself(pod):
    assert pod._repr_svg_().startswith("<svg") and "spine" in pod._repr_svg_()


def json_of(*arguments, status=0):
    return json.loads(command(*arguments, "--format=json", status=status))


@pytest.mark.filterwarnings("ignore::topoc.DesignWarning")
@pytest.mark.parametrize(
    "example", ["purchase", "three-fabrics", "graph", "two-halls", "mixed"]
)
def test_the_rows_are_those_of_the_files(example):
    design = topoc.load(REPOSITORY / f"examples/{example}.kdl")
    for rows, output in [(design.cables(), "cables"), (design.bom(), "bom")]:
        text = design.emit(output)[f"{output}.csv"].decode()
        lines = list(csv.DictReader(io.StringIO(text)))
        assert len(rows) == len(lines) > 0
        for row, line in zip(rows, lines, strict=True):
            assert [column for column in row if column != "gbps"] == list(line)
            for column, cell in line.items():
                if isinstance(row[column], int | float):
                    assert row[column] == pytest.approx(float(cell))
                else:
                    assert row[column] == (cell or None)


def test_a_pickled_design_keeps_its_libraries(tmp_path):
    parts, site = tmp_path / "parts.kdl", tmp_path / "site.kdl"
    parts.write_text('system box { nics count=1 speed="1G"; }')
    site.write_text(
        'use "./parts"; param n 1\n'
        "cluster c { hosts box count=n; fabric f clos { tier leaf down=8; }; }"
    )
    saved = pickle.dumps(topoc.load(site, n=3))
    parts.write_text('system box { nics count=1 speed="2G"; }')
    site.unlink()
    assert [cable["gbps"] for cable in pickle.loads(saved).cables()] == [1, 1, 1]


def test_a_design_cannot_be_changed(pod):
    pod.summary["hosts"] = 0
    assert pickle.loads(pickle.dumps(pod)).summary == pod.summary
    assert pod.summary["hosts"] == 127
    with pytest.raises(AttributeError):
        pod.summary = {}


def test_a_design_that_a_fault_disconnects_can_be_estimated_and_no_more(tmp_path):
    text = SMALL.replace("hosts 4", "hosts 6") + "fault { remove f-leaf-p0-b1-s0-r0; }"
    (tmp_path / "cut.kdl").write_text(text)
    with pytest.warns(topoc.DesignWarning, match="can only be estimated"):
        design = topoc.loads(text)
    with pytest.warns(topoc.DesignWarning, match="cut-off"):
        found = design.estimate()
    printed = json_of("estimate", tmp_path / "cut.kdl")["workloads"][0]
    assert (found.seconds, found.cut_off) == (printed["seconds"], 2)
    with pytest.raises(topoc.Error, match="capacity::reach"):
        design.emit("cables")


@pytest.mark.filterwarnings("ignore::topoc.DesignWarning")
def test_a_draft_and_its_verdict_are_the_commands(tmp_path):
    dump, site = (
        REPOSITORY / "tests/fixtures/release-1/fabric.dump",
        tmp_path / "site.kdl",
    )
    text = topoc.draft("cabling", dump)
    assert text == command("import", "cabling", dump).decode()
    site.write_text(text)
    verdict = topoc.load(site).verify(cabling=[dump])
    assert verdict and verdict.data == json_of("verify", site, "--cabling", dump)
    faster = re.sub(r'speed="\w+"', 'speed="800Gbps"', text)
    assert not topoc.loads(faster).verify(cabling=dump)
    with pytest.raises(ValueError, match="nvidia-smi"):
        topoc.draft("cables", dump)


def test_hwloc_dumps_are_drafted_and_verified(tmp_path):
    dump = tmp_path / "host.xml"
    subprocess.run(["lstopo-no-graphics", "-i", "pack:1 core:6 pu:1", dump], check=True)
    assert topoc.loads(topoc.draft("hwloc", dump)).verify(hwloc_xml=dump)
    verdict = topoc.loads("system big { cpu cores=8; }").verify(hwloc_xml=[dump])
    assert not verdict and verdict.diagnostics[0]["code"] == "verify::cpu"


def test_a_diff_and_a_search_are_the_commands(pod):
    found = topoc.diff(pod, topoc.load(SUPERPOD, nodes=64))
    sides = ["--old-set=nodes=127", "--new-set=nodes=64"]
    assert found.changed and found.data == json_of("diff", SUPERPOD, *sides)
    assert not topoc.diff(pod, pod).changed
    found = topoc.search(system="dgx-h100", hosts=128, switch="qm9700")
    flags = ["--system=dgx-h100", "--hosts=128", "--switch=qm9700"]
    assert found.data == json_of("design", *flags)
    # NVIDIA's SuperPOD of four units has 32 leaves and 16 spines.
    assert found.designs[0]["switches"] == 48
    with pytest.raises(topoc.Error, match="hosts cannot be 0"):
        topoc.search(system="dgx-h100", hosts=0)


def test_a_search_that_fails_says_why(tmp_path):
    parts = tmp_path / "parts.kdl"
    parts.write_text(
        'use "std/nvidia"; use "std/switches"; require "compute.switches < 1"'
    )
    with pytest.raises(topoc.Error, match="Why they fail"):
        topoc.search(parts, system="dgx-h100", hosts=8)


def test_a_job_and_its_order_are_the_commands():
    design = topoc.load(SUPERPOD, nodes=64)
    hosts = ["host40", "host1", "host41", "host2"]
    assert design.order(hosts) == ["host1", "host2", "host40", "host41"]
    with pytest.warns(topoc.Note, match="gains nothing"):
        design.order("host[1-4]", "send", "1GiB")
    found = design.estimate("send", "1GiB", hosts=hosts, per_domain=4, order="fabric")
    flags = ["--collective", "send", "--size", "1GiB", "--per-domain", "4", "--order", "fabric"]
    flags += ["--set", "nodes=64", "--hosts", ",".join(hosts)]
    printed = json_of("estimate", SUPERPOD, *flags)["estimates"][0]
    assert (found.seconds, found.rows[0]["ranks"]) == (printed["seconds"], 16)


def test_a_message_spells_an_option_as_a_keyword(pod):
    with pytest.raises(topoc.Error, match="give `ranks=` from 2"):
        pod.estimate("send", "1GiB", ranks=1)
    with pytest.raises(topoc.Error, match="`collective='all-reduce', size='1GiB'`"):
        pod.estimate()


def test_a_verdict_on_runs_is_the_commands():
    logs = REPOSITORY / "tests/fixtures/nccl-tests/torn.log"
    verdict = topoc.loads("").verify(nccl_tests=logs)
    assert verdict.data == json_of("verify", "--nccl-tests", logs)
    assert verdict.data["runs"][0]["busbw_gbytes_per_second"] == 75
    assert verdict.picture.startswith("<svg")
