import subprocess
import sys


def test_help_loads_no_part_that_does_work():
    command = [sys.executable, "-X", "importtime", "-m", "muster", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert {name for name in packages if name.startswith("muster")} <= {"muster", "muster_model"}
    assert "click" in packages
    assert not packages & {"httpx", "lark", "msgspec", "orjson", "yaml"}
