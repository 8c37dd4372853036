"""A small file that describes something huge is refused, by a process whose memory and time are capped."""

import gzip
import itertools
import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import onnx
import pytest

from paddle2trt.pipeline import size_limits
from tests.input.models import FEEDS, edited_ops, enter
from tests.support.fleet import onnx_model
from tests.support.programs import edited_program, paddle_module, save_model, weight

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")

CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from paddle2trt.tools.cli import main
for model, *words in json.loads(sys.argv[1]):
    main(["convert", model, "-o", "out", "--target", "rtx", "--json", *words])
"""
"""The caps hold for the children too. All cases share one process, which spares them Paddle's import."""
CASES = {}


def case(words, *options, form="pir", status=2):
    """The function spoils a copy of the network. It gives the file at fault."""

    def add(make):
        CASES[make.__name__] = make, form, options, words, status
        return make

    return add


def grown(path, size):
    os.truncate(path, size + 1)
    return path


@case("the limit for such a file is 64 MB")
def a_large_program(folder):
    return grown(folder / "model.json", size_limits.PROGRAM_BYTES)


@case("the limit for such a file is 64 MB", form="legacy")
def a_large_legacy_program(folder):
    return grown(folder / "model.pdmodel", size_limits.PROGRAM_BYTES)


@case("more than 100,000 ops")
def many_ops(folder):
    with edited_ops(folder) as ops:
        ops += [{"#": "1.relu"}] * size_limits.OPS
    return folder / "model.json"


@case("more than 100,000 ops", form="legacy")
def blocks_that_each_run_the_next_one_ten_times(folder):
    with edited_program(folder) as program:
        for n in range(1, 12):
            for _ in range(10):
                enter(program.blocks[n - 1], n)
            program.blocks.add(idx=n, parent_idx=n - 1)
    return folder / "model.pdmodel"


@case("nested too deeply", form="legacy")
def a_block_that_runs_itself(folder):
    with edited_program(folder) as program:
        enter(program.blocks[0], 0)
    return folder / "model.pdmodel"


@case("the limit is 16 loops or branches")
def deep_branches(folder):
    with edited_ops(folder) as ops:
        for _ in range(size_limits.NESTING + 1):
            ops[-1] = {"#": "1.if", "regions": [{"blocks": [{"args": [], "ops": [ops[-1]]}]}]}
    return folder / "model.json"


@case("nested too deeply")
def deep_brackets(folder):
    (folder / "model.json").write_text('{"base_code": ' + "[" * 1_000_000)
    return folder / "model.json"


@case("a list of lists")
def lists_that_double(folder):
    with edited_ops(folder) as ops:
        ops += [
            {"#": "0.combine", "I": [{"%": n or 1}] * 2, "O": [{"%": n + 100}]} for n in range(0, 6000, 100)
        ]
    return folder / "model.json"


@case("the limit for weights is 2 GB", status=3)
def large_weights(folder):
    grown(folder / "model.pdiparams", size_limits.WEIGHT_BYTES)
    return folder / "model.json"


@case("is cut short")
def weights_that_claim_terabytes(folder):
    description = paddle_module().base.proto.framework_pb2.VarType.TensorDesc(data_type=5, dims=[2**20] * 2)
    header = bytes(16) + description.ByteSize().to_bytes(4, "little") + description.SerializeToString()
    (folder / "model.pdiparams").write_bytes(header)
    return folder / "model.pdiparams"


@case("the limit for weights is 2 GB", status=3)
def large_external_data(folder):
    model = onnx.load(path := onnx_model(folder))
    onnx.save(model, path, save_as_external_data=True, location="data", size_threshold=0)
    model.graph.initializer[0].external_data.add(key="length", value="0")  # to the end of the file
    path.write_bytes(model.SerializeToString())
    grown(folder / "data", size_limits.WEIGHT_BYTES)
    return path


@case("more than 1 GB of constants by full.0")
def a_fill_of_40_gb(folder):
    paddle = paddle_module()
    save_model(
        folder, lambda x: x + paddle.full([100_000, 100_000], 0.5).sum() * weight(np.ones(1, "f")), FEEDS
    )
    return folder / "model.json"


@case("more than 1 GB of constants by full.0")
def a_fill_that_declares_no_size(folder):
    path = a_fill_of_40_gb(folder)
    path.write_text(path.read_text().replace('[100000,100000],"NCHW"', '[-1,-1],"NCHW"'))
    return path


@case("more than 1 GB of constants by concat.")
def a_constant_that_doubles_40_times(folder):
    def build(x):
        grows = weight(np.float32([1, 2]))
        for _ in range(40):
            grows = paddle_module().concat([grows, grows])
        return x + grows.sum()

    return save_model(folder, build, FEEDS) / "model.json"


@case("more than 1 GB of constants by Concat")
def an_onnx_constant_that_doubles_40_times(folder):
    model, names = onnx.load(path := onnx_model(folder)), ["w", *(f"w{n}" for n in range(40))]
    for old, new in itertools.pairwise(names):
        model.graph.node.append(onnx.helper.make_node("Concat", [old, old], [new], axis=0))
    onnx.save(model, path)
    return path


@case("unpacks to more than 4 GB or 10,000 files")
def an_archive_of_a_terabyte(folder):
    member = tarfile.TarInfo("model.pdiparams")
    member.size = 10**12
    (folder / "a.tgz").write_bytes(gzip.compress(member.tobuf() + bytes(10_000_000)))
    return folder / "a.tgz"


@case("unpacks to more than 4 GB or 10,000 files")
def an_archive_of_many_files(folder):
    (folder / "a.tgz").write_bytes(
        gzip.compress(tarfile.TarInfo("a").tobuf() * (size_limits.ARCHIVE_MEMBERS + 1))
    )
    return folder / "a.tgz"


@case("a header of 4000000000 bytes")
def an_archive_with_a_name_of_4_gb(folder):
    member = tarfile.TarInfo("name")
    member.type, member.size = tarfile.GNUTYPE_LONGNAME, 4_000_000_000
    (folder / "a.tar").write_bytes(tarfile.TarInfo("a").tobuf() + member.tobuf())
    return grown(folder / "a.tar", member.size)


@case("unpacks to more than 4 GB", "--inputs", "arrays_that_unpack_to_a_terabyte/in.npz")
def arrays_that_unpack_to_a_terabyte(folder):
    with zipfile.ZipFile(folder / "in.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", bytes(1000))
        archive.getinfo("x.npy").file_size = 10**12
    return folder / "in.npz"


@case("Cannot read", "--inputs", "an_array_that_claims_terabytes/in.npz")
def an_array_that_claims_terabytes(folder):
    with zipfile.ZipFile(folder / "in.npz", "w") as archive, archive.open("x.npy", "w") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": (2**40,)}
        )
    return folder / "in.npz"


def settings(folder, text):
    (folder / "infer_cfg.yml").write_text(text)
    return folder / "infer_cfg.yml"


@case("the limit for such a file is 1 MB")
def large_settings(folder):
    return settings(folder, "- 1\n" * size_limits.YAML_BYTES)


@case("more than 200,000 values")
def settings_whose_aliases_double(folder):
    lines = [f"a{n + 1}: &a{n + 1} {{x: *a{n}, y: *a{n}}}" for n in range(60)]
    return settings(folder, "\n".join(["a0: &a0 {x: 1}", *lines]))


@case("more than 200,000 values")
def settings_that_hold_themselves(folder):
    return settings(folder, "a: &a {b: *a}")


@case("is not valid YAML")
def deep_settings(folder):
    return settings(folder, "- " * 10_000)


@pytest.fixture(scope="module")
def answers(originals, tmp_path_factory):
    home, faults, commands = tmp_path_factory.mktemp("limits"), [], []
    for name, (make, form, options, *_) in CASES.items():
        faults.append(fault := make(shutil.copytree(originals / form, home / name)))
        whole = fault.suffix in (".onnx", ".tgz", ".tar")
        commands.append([str(fault if whole else fault.parent), *options])
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, json.dumps(commands)],
        cwd=home,
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=False,
        timeout=600,
    )
    shutil.rmtree(home)  # Some of its files look very large.
    assert done.returncode == 0, done.stderr
    return dict(zip(CASES, zip(faults, map(json.loads, done.stdout.splitlines())), strict=True))


def test_each_is_refused_within_the_caps(answers):
    """One test, so that the cases are made once however the suite is spread over processes."""
    for name, (fault, answer) in answers.items():
        *_, words, status = CASES[name]
        assert f"{name}/{fault.name}" in answer["error"]
        assert words in answer["error"]
        assert answer["exit_status"] == status, name
