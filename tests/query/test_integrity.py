"""A damaged or foreign file gets an error that names it and the cause, never a wrong number."""

import multiprocessing
import os
import pickle
import random
import shutil
import subprocess
import sys
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import h5py
import numpy as np
import pytest

import transbound_tables as tt
from small_table import SMALL_TABLE, small_content, write_table

GOOD = SMALL_TABLE.read_bytes()
ARRAYS = ["axis"] + [
    f"{divergence}/{key}"
    for divergence in ("dstar", "kl")
    for key in ("dense", "nodes", "margins", "points", "point_values")
]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, pipes or file modes")


@pytest.fixture
def path(tmp_path):
    return shutil.copyfile(SMALL_TABLE, tmp_path / "table.h5")


def assert_refused(path, cause):
    with pytest.raises(tt.TableError) as caught:
        tt.Table.open(path)
    name, _, message = str(caught.value).partition(": ")
    assert name == str(path)
    assert cause in message
    assert "\n" not in message


@contextmanager
def without(path, key):
    """The file, open for writing, and the array that was just deleted from it."""
    with h5py.File(path, "r+") as file:
        array = file[key][()]
        del file[key]
        yield file, array


def answers(table):
    m, N = [1, 7, 101, 251, 2999, 1295], [2, 30, 333, 503, 3000, 12959]
    return [tt.log_complexity(m, N, divergence=d, table=table).tolist() for d in ("dstar", "kl")]


def everything(table):
    arrays = [array.tobytes() for sheet in table._content.sheets.values() for array in sheet]
    return table.info(), arrays


def test_every_truncation_is_refused(path):
    for size in [*range(1, 100), *range(100, len(GOOD), 211), len(GOOD) - 1]:
        path.write_bytes(GOOD[:size])
        assert_refused(path, "truncated")


@pytest.mark.slow
def test_a_flipped_bit_is_refused_or_changes_nothing(path):
    expected, rng, refused = everything(tt.Table.open(path)), random.Random(0), 0
    # The first pages are nearly all of HDF5's own structure.
    for position in rng.sample(range(4096), 150) + rng.sample(range(len(GOOD)), 200):
        damaged = bytearray(GOOD)
        damaged[position] ^= 1 << rng.randrange(8)
        path.write_bytes(damaged)
        try:
            outcome = everything(tt.Table.open(path))
        except tt.TableError as error:
            outcome = str(error)
        if isinstance(outcome, str):
            assert outcome.startswith(f"{path}: ")
            refused += 1
        else:
            assert outcome == expected, position
    assert refused > 200


@pytest.mark.parametrize("key", ARRAYS)
def test_the_least_edit_to_any_array_is_refused(path, key):
    with h5py.File(path, "r+") as file:
        array = file[key][()]
        array.reshape(-1).view(np.uint8)[array.size // 2 * array.itemsize] ^= 1
        file[key][...] = array
    assert_refused(path, "axis does not match" if key == "axis" else "SHA-256")


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("max_N", 3001, "content does not match its SHA-256"),
        ("sha256", np.bytes_("0" * 64), "content does not match its SHA-256"),
        *[
            (key, np.bytes_("{}"), "provenance does not match its SHA-256")
            for key in ("name", "version", "recipe", "software", "worst_slack")
        ],
        ("format", np.bytes_("other"), "not a transbound table"),
        ("format_version", 2, "format version 2 is newer than this release reads (1); upgrade"),
        ("format_version", 0, "no format version 0"),
        ("format_version", 1.0, "'format_version' is not an integer"),
        ("name", "of variable length", "'name' is not a fixed-length string"),
        ("max_N", [3000], "'max_N' is not an integer"),
        ("max_N", 2**62, "outside the format's limits"),
        ("max_N", -1, "outside the format's limits"),
        ("dense_N", 10**9, "outside the format's limits"),
        ("nodes_per_octave", 2**40, "outside the format's limits"),
        ("dense_N", 3000, "declares size"),
        pytest.param("recipe", np.bytes_("#" * (2**22 + 1)), "declares a size over", id="long"),
    ],
)
def test_an_edited_attribute_is_refused(path, key, value, cause):
    with h5py.File(path, "r+", libver="v110") as file:
        file.attrs[key] = value
    assert_refused(path, cause)


def test_a_newer_format_is_named_whatever_else_it_changes(path):
    with h5py.File(path, "w") as file:
        file.attrs.update(format=np.bytes_("transbound-table"), format_version=7)
    assert_refused(path, "format version 7 is newer")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"m,N\n1,2\n", "not an HDF5 file"),
        (b"<!DOCTYPE html><title>Not found</title>", "not an HDF5 file"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "Git LFS pointer"),
        (b"\x89HDF\r\n\x1a\n" + bytes(4000), "damaged"),
    ],
    ids=["empty", "csv", "html", "lfs", "zeros"],
)
def test_a_file_of_another_kind_is_refused(path, data, cause):
    path.write_bytes(data)
    assert_refused(path, cause)


@pytest.mark.parametrize("attributes", [{}, {"format": "NetCDF"}, {"format": [1, 2]}])
def test_another_hdf5_file_is_refused(path, attributes):
    with h5py.File(path, "w") as file:
        file["weights"] = np.ones(3)
        file.attrs.update(attributes)
    assert_refused(path, "not a transbound table")


@posix_only
def test_what_is_no_ordinary_file_is_refused_unread(path):
    os.mkfifo(pipe := path.with_name("pipe"))
    assert_refused(pipe, "not a regular file")
    assert_refused(path.parent, "a folder")
    os.truncate(path, 2**31)  # sparse
    assert_refused(path, "more than any table takes")
    with pytest.raises(FileNotFoundError, match="absent"):
        tt.Table.open(path.with_name("absent"))


@pytest.mark.parametrize("key", ["axis", "kl/dense", "kl/nodes", "kl/points", "kl/point_values"])
def test_an_absurd_size_is_refused(path, key):
    with without(path, key) as (file, array):
        shape = (2**50,) if array.ndim == 1 else (2**25, 2**25)
        file.create_dataset(key, shape, array.dtype, chunks=True)
    assert_refused(path, "declares")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dtype": "<f4"}, "not stored as little-endian float64"),
        ({"dtype": ">f8"}, "not stored as little-endian float64"),
        ({"chunks": (1,)}, "declares chunks"),
        ({"chunks": (2**20,), "maxshape": (None,), "compression": "gzip"}, "declares chunks"),
        ({"chunks": (1035,), "compression": "lzf"}, "filters other than"),
    ],
)
def test_other_storage_is_refused(path, options, cause):
    with without(path, "kl/dense") as (file, array):
        file.create_dataset("kl/dense", data=array, **options)
    assert_refused(path, cause)


@pytest.mark.parametrize("size", [8, 15_000_000])
def test_a_chunk_that_inflates_to_another_size_is_refused_in_little_memory(path, size):
    with h5py.File(path, "r+") as file:
        file["kl/nodes"].id.write_direct_chunk((0, 0), zlib.compress(bytes(size)))
    tracemalloc.start()
    try:
        assert_refused(path, "does not inflate to its declared size")
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("skipped", [1, 2, 3])
def test_a_chunk_that_skipped_a_filter_is_read(path, skipped):
    with without(path, "kl/nodes") as (file, array):
        data = array.tobytes() if skipped & 1 else array.view(np.uint8).reshape(-1, 8).T.tobytes()
        dataset = file.create_dataset_like("kl/nodes", file["dstar/nodes"])
        dataset.id.write_direct_chunk((0, 0), data if skipped & 2 else zlib.compress(data), skipped)
    assert everything(tt.Table.open(path)) == everything(tt.Table.open(SMALL_TABLE))


@pytest.mark.parametrize("key", ["axis", "kl", "kl/nodes", "kl/point_values", "more", "kl/more"])
@pytest.mark.parametrize("external", [True, False])
def test_a_link_is_refused_even_to_the_right_values(path, key, external):
    other = shutil.copyfile(path, path.with_name("other.h5"))
    with h5py.File(path, "r+") as file:
        if key in file:
            del file[key]
        file[key] = h5py.ExternalLink(other, key) if external else h5py.SoftLink("/dstar/nodes")
    assert_refused(path, "is a link")


@pytest.mark.parametrize("key", ["kl/dense", "kl/point_values"])
def test_virtual_storage_is_refused(path, key):
    other = shutil.copyfile(path, path.with_name("other.h5"))
    with without(path, key) as (file, array):
        layout = h5py.VirtualLayout(array.shape, array.dtype)
        layout[:] = h5py.VirtualSource(other, key, array.shape)
        file.create_virtual_dataset(key, layout)
    assert_refused(path, "link to data in another file")


def test_external_storage_is_refused(path):
    with without(path, "kl/dense") as (file, array):
        storage = [(str(path.with_name("raw")), 0, array.nbytes)]
        file.create_dataset("kl/dense", data=array, external=storage)
    assert_refused(path, "link to data in another file")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda file: file.pop("kl"), "SHA-256"),
        (lambda file: file.pop("kl/margins"), "'margins' is missing"),
        (lambda file: file.attrs.pop("sha256"), "'sha256' is missing"),
        (lambda file: file.create_group("kl/more"), "unexpected member 'more'"),
        (lambda file: (file.pop("axis"), file.create_group("axis")), "not a dataset"),
        (lambda file: (file.pop("kl"), file.pop("dstar")), "holds no divergence"),
    ],
)
def test_a_missing_or_extra_member_is_refused(path, edit, cause):
    with h5py.File(path, "r+") as file:
        edit(file)
    assert_refused(path, cause)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e-30, 64])
@pytest.mark.parametrize(
    ("key", "index"), [("dense", 9), ("nodes", (9, 25)), ("margins", (9, 25)), ("point_values", 0)]
)
def test_an_impossible_value_is_refused_though_the_digest_matches(path, key, index, value):
    content = small_content()
    getattr(content.sheets["kl"], key)[index] = value
    assert_refused(write_table(path, content), "kl holds a missing or impossible value")


@pytest.mark.parametrize("point", [(0, 30), (31, 30), (101, 333), (5, 400)])
def test_bad_extra_points_are_refused_though_the_digest_matches(path, point):
    content = small_content()
    content.sheets["kl"].points[0] = point
    assert_refused(write_table(path, content), "not sorted pairs")


def test_the_command_line_gives_one_line(path):
    path.write_bytes(GOOD[:5000])
    code = "import sys; from transbound_tables._cli.program import main; sys.exit(main())"
    arguments = ["lookup", "--m", "5", "--N", "10", "--table", path]
    result = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert f"{path}: the file is damaged or truncated" in line


def in_fork(function):
    """Whether `function` returns something true in a forked child."""
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(not function()))
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode == 0


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_table_opens_from_a_read_only_folder(path):
    expected = answers(tt.Table.open(SMALL_TABLE))

    def as_a_user_who_cannot_write():
        os.chdir(path.parent)
        if os.geteuid() == 0:  # root ignores file modes
            os.setuid(65534)
        cannot_write = not os.access(".", os.W_OK) and not os.access(path.name, os.W_OK)
        return cannot_write and answers(tt.Table.open(path.name)) == expected

    path.chmod(0o444)
    path.parent.chmod(0o555)
    try:
        assert in_fork(as_a_user_who_cannot_write)
    finally:
        path.parent.chmod(0o755)
    assert list(path.parent.iterdir()) == [path]


def test_a_table_needs_no_lock_and_keeps_no_file(path):
    with h5py.File(path, "r", locking=True):
        table = tt.Table.open(path)
    path.write_bytes(b"")
    path.unlink()
    assert answers(table) == answers(tt.Table.open(SMALL_TABLE))


def test_threads_open_and_share_tables():
    shared = tt.Table.open(SMALL_TABLE)
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(
            lambda i: answers(shared if i % 4 else tt.Table.open(SMALL_TABLE)), range(64)
        )
        assert list(results) == [answers(shared)] * 64


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_table_works_after_fork():
    table = tt.Table.open(SMALL_TABLE)
    expected = answers(table)
    assert in_fork(lambda: answers(table) == answers(tt.Table.open(SMALL_TABLE)) == expected)
    assert answers(table) == expected


def test_a_pickled_table_answers_in_a_process_that_has_no_file(path):
    table = tt.Table.open(path)
    path.unlink()
    assert everything(pickle.loads(pickle.dumps(table))) == everything(table)
    code = (
        "import pickle, sys, transbound_tables as tt; table = pickle.load(sys.stdin.buffer); "
        "print(table.digest, tt.log_complexity(251, 503, table=table))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(table))
    assert output.decode().split() == [table.digest, str(tt.log_complexity(251, 503, table=table))]
