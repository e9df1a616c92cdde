"""`muster apply`: compiles a catalog for this machine and applies it, with no server."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from muster.errors import reported_errors
from muster.options.code import Code, code_options, show_messages
from muster.options.mounts import fileserver_option
from muster.options.run import run_options
from muster.options.vardir import vardir_option
from muster.output.runs import RunOutput

if TYPE_CHECKING:
    from muster_agent.engine.result import ApplyResult
    from muster_model.report import Log


@click.command()
@code_options
@click.option("--node", metavar="NAME", help="The node's name.  [default: this machine's fully qualified name]")
@vardir_option
@fileserver_option
@run_options
@click.option("--detailed-exitcodes", is_flag=True, help="Exit 2 after changes, 4 after failures, 6 after both.")
@click.option("--show-diff/--no-show-diff", default=True, help="Show how the content of files changes.")
@click.option(
    "--lazy-deferred/--no-lazy-deferred",
    default=None,
    help="Resolve each Deferred at its resource's turn.  [default: with Puppet 8]",
)
@click.option(
    "--legacy-facts/--no-legacy-facts", default=None, help="Give flat facts such as osfamily.  [default: with Puppet 7]"
)
@click.option("--ignore-schedules", is_flag=True, help="Apply resources whose schedule is not due.")
@click.option(
    "--deadline",
    "deadline_seconds",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    default=3600.0,
    show_default=True,
    help="Stop the run after this long.",
)
@click.option("--watch", is_flag=True, help="Then stay, and repair managed files as they drift, until interrupted.")
def command(
    code: Code,
    node: str | None,
    legacy_facts: bool | None,
    detailed_exitcodes: bool,
    fileserver_conf: Path | None,
    watch: bool,
    as_json: bool,
    verbose: bool,
    **options: Any,
) -> None:
    """Compile a catalog for this machine and apply it, with no server."""
    import os
    import signal
    import threading

    from muster_agent.engine.context import modules_in
    from muster_agent.engine.run import apply_catalog
    from muster_agent.engine.settings import RunSettings
    from muster_agent.errors import RunRefusedError
    from muster_agent.facts.gather import gather_facts
    from muster_agent.facts.settings import FactSettings
    from muster_language import Node

    if watch and as_json:
        raise click.UsageError("--watch makes many reports, so it cannot be used with --json")
    if node is None:
        import socket

        node = socket.getfqdn().lower()
    with reported_errors(), code.open() as environment:
        modulepath = tuple(os.path.join(code.folder, folder) for folder in environment.layout.modulepath)
        modules = tuple(map(Path, modules_in(modulepath).values()))
        facts = gather_facts(
            FactSettings(
                certname=node,
                environment=code.environment,
                puppet=code.puppet,
                legacy=code.puppet < 8 if legacy_facts is None else legacy_facts,
                noop=options["noop"],
                modules=modules,
                vardir=Path(options["vardir"]),
            )
        )
        show_messages(("warning", problem) for problem in facts.problems)
        compiled = environment.compile(Node(node, facts.values, authenticated="local"))
    show_messages(compiled.messages)
    settings = RunSettings(
        node=node, environment=code.environment, puppet=code.puppet, modulepath=modulepath, code=code.folder, **options
    )

    output = RunOutput(as_json, verbose)

    def show_log(log: "Log") -> None:
        output.log(log.level, log.source, log.message)

    def show_result(result: "ApplyResult") -> None:
        output.result(result.report(), result.refusal or result.fault, applied=not result.refusal)

    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    shared: dict[str, Any] = {"secrets": compiled.secrets, "on_log": show_log, "stop": stop}
    if fileserver_conf:
        from muster_orchestrator.mounts.server import FileServer, NodeMounts

        shared["mounts"] = NodeMounts(FileServer(fileserver_conf), node)
    try:
        report = apply_catalog(compiled.catalog, settings, facts.values, **shared)
    except RunRefusedError as error:
        raise click.ClickException(str(error)) from None
    show_result(report)
    if watch and not report.refusal:
        from muster_agent.engine.watch import watch as repair_drift

        signal.signal(signal.SIGINT, lambda *_: stop.set())
        repair_drift(compiled.catalog, settings, facts.values, on_report=show_result, **shared)
    raise click.exceptions.Exit(report.exit_code if detailed_exitcodes else int(report.status == "failed"))
