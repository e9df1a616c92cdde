"""`muster deploy`: makes a folder or a git ref the code of an environment."""

from typing import TYPE_CHECKING, Any

import click

from muster.errors import CommandError
from muster.operator.options import DeploySource, with_client, with_pacing, with_source, without_none
from muster.options.code import ignore_option

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@with_source
@ignore_option
@click.option(
    "--all-branches", is_flag=True, help="DIR is a git repository or URL: deploy an environment for each branch."
)
@click.option("--run", is_flag=True, help="Run the nodes that the change touches. The options below imply it.")
@click.option("--check", is_flag=True, help="Refuse code that would fail to compile for any node.")
@click.option("--allow-missing-modules", is_flag=True, help="Deploy DIR although it lacks modules of its Puppetfile.")
@with_pacing
@with_client
def command(
    client: "Client",
    output: "Output",
    where: DeploySource,
    ignore: tuple[str, ...],
    all_branches: bool,
    run: bool,
    check: bool,
    allow_missing_modules: bool,
    detach: bool,
    **pacing: Any,
) -> None:
    """Validate code and deploy it.

    DIR is a control repo, or a folder of them such as r10k writes. With --canary or --batch, each node keeps the old
    code until its turn comes, and the environment switches only once each distinct change has been proven. The last
    line says what is live.
    """
    from muster.operator.deploying import follow_deploy, module_folders, upload, warn_of_work_tree
    from muster_proto.code.location import find_code

    pacing = without_none(pacing)
    running = pacing if run or pacing else None
    codes = find_code(where.source, where.environment, where.ref, all_branches=all_branches)
    results = []
    for code in codes:
        try:
            warn_of_work_tree(output, code)
            modules, needs_modules = module_folders(client, where.modulepath), not allow_missing_modules
            uploaded = upload(client, code, modules, where.prepare, where.puppet, ignore, needs_modules=needs_modules)
            deploy = client.post("/deploys", {**uploaded, "run": running, **({"check": True} if check else {})})
        except CommandError as problem:
            if len(codes) == 1:
                raise
            # One broken branch must not hold back the others.
            output.note(f"Error: {code.environment}: {problem.message}")
            results.append({"environment": code.environment, "succeeded": False, "error": problem.message})
        else:
            results.append(follow_deploy(client, output, deploy, detach=detach))
    output.document(results[0] if len(codes) == 1 else {"deploys": results})
    if not all(result["succeeded"] for result in results):
        raise SystemExit(1)
