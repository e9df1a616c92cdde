"""`muster doctor`: checks what this host's services depend on."""

from pathlib import Path

import click

from muster.errors import fleet_errors

SERVICES = ("orchestrator", "worker", "gateway", "agent", "operator")
COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command()
@click.argument("service", type=click.Choice(SERVICES), required=False)
@click.option(
    "--config",
    type=click.Path(exists=True, path_type=Path),
    help="A service's settings, or a folder of them.  [default: /etc/muster, or the folder of MUSTER_CONFIG]",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def command(service: str | None, config: Path | None, as_json: bool) -> None:
    """Check the broker, database, certificates, clock, Ruby, eyaml keys and git.

    It checks SERVICE, or else each one that has a settings file, and exits with 1 if a check fails.
    """
    from muster.doctor.checks import run_checks, settings_files
    from muster.output.console import Output

    output = Output(as_json)
    findings = []
    with fleet_errors():
        for subject, finding in run_checks(settings_files(SERVICES, service, config)):
            findings.append({"service": subject, **vars(finding)})
            output.line(f"{finding.status:8} {subject:13} {finding.check:12} {finding.detail}", COLOURS[finding.status])
    healthy = all(finding["status"] != "failed" for finding in findings)
    output.document({"healthy": healthy, "checks": findings})
    if not healthy:
        raise SystemExit(1)
