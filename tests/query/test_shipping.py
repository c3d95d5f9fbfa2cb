"""The table on its way to other processes, and knowing that it is the one that was meant."""

import pickle
import subprocess
import sys
import zipfile

import pytest

import transbound_tables as tt
from conftest import ROOT
from small_table import SMALL_TABLE
from transbound_tables.query.reader import DIGEST, NAME, VERSION, published_path


def test_the_published_table_travels_as_its_digest():
    published = tt.Table.open()
    for table in (published, tt.Table.open(published_path())):
        data = pickle.dumps(table)
        assert len(data) < 400
        assert pickle.loads(data) is published
    with pytest.raises(tt.TableError, match="the published table has the digest"):
        pickle.loads(data.replace(DIGEST.encode(), b"0" * 64))


def test_its_content_under_another_name_keeps_that_name():
    content = tt.Table.open()._content
    table = tt.Table(content._replace(provenance=content.provenance._replace(name="ours")), DIGEST)
    assert pickle.loads(pickle.dumps(table)).name == "ours"


@pytest.mark.parametrize("with_table", [True, False])
def test_the_package_runs_from_a_zip(with_table, tmp_path):
    with zipfile.ZipFile(app := tmp_path / "app.pyz", "w") as archive:
        for path in (ROOT / "transbound_tables").rglob("*.py"):
            archive.write(path, path.relative_to(ROOT))
        if with_table:
            archive.write(published_path(), "transbound_tables/data/transbound.h5")
        script = "import transbound_tables as tt; print(tt.__file__, tt.log_complexity(251, 503))"
        archive.writestr("__main__.py", script)
    done = subprocess.run([sys.executable, app], capture_output=True, text=True)
    if with_table:
        assert done.stdout.startswith(str(app)), done.stderr
        assert float(done.stdout.split()[-1]) == tt.log_complexity(251, 503)
    else:
        assert "app.pyz/transbound_tables/data/transbound.h5 is missing" in done.stderr


def test_a_digest_pins_a_table():
    assert tt.Table.open(digest=DIGEST[:8].upper()) is tt.Table.open()
    assert (tt.Table.open().name, tt.Table.open().version) == (NAME, VERSION)
    own = tt.Table.open(SMALL_TABLE).digest
    assert tt.Table.open(SMALL_TABLE, digest=own).digest == own
    with pytest.raises(tt.TableError, match=f"format1.h5 has the digest {own}, not {DIGEST}"):
        tt.Table.open(SMALL_TABLE, digest=DIGEST)
    with pytest.raises(tt.TableError):
        tt.Table.open(digest=DIGEST[:-1] + "0")


@pytest.mark.parametrize("digest", ["", "81cb6a3", "81cb6a35...", DIGEST + "0", DIGEST.encode(), 0])
def test_what_pins_nothing_is_refused(digest):
    with pytest.raises(ValueError, match="8 to 64 hexadecimal digits"):
        tt.Table.open(digest=digest)
