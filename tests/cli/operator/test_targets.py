import pytest

from muster.errors import CommandError
from muster.operator.targets import read_target


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_of_names_is_read_as_people_save_it(tmp_path, encoding):
    (tmp_path / "names").write_bytes('# Tonight\r\n a ,"b"\r\n\r\nweb* # all\r\na'.encode(encoding))
    assert read_target([f"@{tmp_path / 'names'}", "c"]) == '"a", "b", web*, c'


@pytest.mark.parametrize(("text", "words"), [("# Nobody\n", "names no node"), ("a\nb=c\n", "names:2")])
def test_a_file_of_no_names_or_of_other_things_is_refused(tmp_path, text, words):
    (tmp_path / "names").write_text(text)
    with pytest.raises(CommandError, match=words):
        read_target([f"@{tmp_path / 'names'}"])


@pytest.mark.parametrize("words", [[""], ["a", " "], ["web*", "and", "status", "=", "failed"]])
def test_a_slip_in_the_shell_never_widens_a_target(words):
    with pytest.raises(CommandError):
        read_target(words)


def test_a_file_of_names_may_come_from_powershell(tmp_path):
    (tmp_path / "names").write_text("web1\r\n", encoding="utf-16")
    (tmp_path / "plain").write_text("web1")
    assert read_target([f"@{tmp_path / 'names'}"]) == read_target([f"@{tmp_path / 'plain'}"])


def test_a_file_of_names_in_another_encoding_is_refused(tmp_path):
    (tmp_path / "names").write_text("café", encoding="latin-1")
    with pytest.raises(CommandError, match="Save it as UTF-8"):
        read_target([f"@{tmp_path / 'names'}"])
