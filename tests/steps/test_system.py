import gzip

from dtk.steps.system import copy_folder


def test_a_folder_is_copied_byte_for_byte(tmp_path):
    (tmp_path / "lang").mkdir()
    (tmp_path / "lang/lm.arpa.gz").write_bytes(content := gzip.compress(b"model"))
    copy_folder(tmp_path / "lang", tmp_path / "copy")
    assert (tmp_path / "copy/lm.arpa.gz").read_bytes() == content
