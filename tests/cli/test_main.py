import subprocess
import sys

from click.testing import CliRunner

from muster.main import main


def test_help_says_what_each_command_is_for():
    shown = CliRunner().invoke(main, ["--help"], terminal_width=200).output.partition("Commands:\n")[2]
    summaries = dict(line.split(maxsplit=1) for line in shown.splitlines())
    assert list(summaries) == main.list_commands(None)
    assert summaries["why"] == "What a catalog read, and why it was compiled."
    assert all(summary.endswith(".") for summary in summaries.values())


def test_help_loads_no_part_that_does_work():
    command = [sys.executable, "-X", "importtime", "-m", "muster", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert {name for name in packages if name.startswith("muster")} == {"muster"}
    assert "click" in packages
    assert not packages & {"httpx", "lark", "msgspec", "orjson", "yaml"}


def test_an_option_that_the_agents_package_lacks_the_code_for_is_refused(tmp_path):
    (tmp_path / "hide.py").write_text(
        "import sys\n"
        "class Absent:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name == 'muster_worker': raise ModuleNotFoundError(name=name)\n"
        "sys.meta_path.insert(0, Absent())\n"
        "from muster.main import main\n"
        "main()"
    )
    command = [sys.executable, "hide.py", "eval", "1", "--classifier", "hide.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr == "Error: This needs all of muster, and only the agent's package is installed\n"
