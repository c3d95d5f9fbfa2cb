"""Equal content gives equal bytes, with any h5py."""

import io

import h5py

from small_table import small_content
from transbound_generator._store.writer import table_bytes


def test_no_object_records_a_time_even_where_h5py_would_by_default(monkeypatch):
    """Up to h5py 3.14, files and groups made through its high-level interface held times."""

    def with_times(function):
        return lambda *arguments, **options: function(*arguments, track_times=True, **options)

    with monkeypatch.context() as patch:
        if h5py.version.version_tuple >= (3, 15):
            patch.setattr(h5py.File, "__init__", with_times(h5py.File.__init__))
            patch.setattr(h5py.Group, "create_group", with_times(h5py.Group.create_group))
        data = table_bytes(small_content())
    with h5py.File(io.BytesIO(data)) as file:
        names = ["/"]
        file.visit(names.append)
        times = {name: h5py.h5g.get_objinfo(file[name].id).mtime for name in names}
        # Bit 5 of an object header's flags says that it stores times.
        flags = {name: data[h5py.h5o.get_info(file[name].id).addr :][:6] for name in names}
    assert len(names) == 14
    assert set(times.values()) == {0}
    assert {(head[:4], head[5] & 32) for head in flags.values()} == {(b"OHDR", 0)}
