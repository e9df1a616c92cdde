"""`muster why`: what a catalog read, and why it was compiled."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import complete_node, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@click.argument("node", shell_complete=complete_node)
@click.option("--all", "everything", is_flag=True, help="Also list each file, and each place where one was looked for.")
@with_client
def command(client: "Client", output: "Output", node: str, everything: bool) -> None:
    """Say why a node's catalog was last compiled, what it read, and where each class came from."""
    from collections import Counter

    from muster.operator.client import path_segment
    from muster.output.console import ago
    from muster_model.wording import counted

    why = client.get(f"/nodes/{path_segment(node)}/why")
    output.document(why)
    absent_facts, absent_files = (set(why.get(key, ())) for key in ("absent_facts", "absent_files"))
    found = [read for read in why["files"] if read["path"] not in absent_files]
    if everything:
        files = "\n".join(read["path"] + ("" if read["kind"] == "file" else f" ({read['kind']})") for read in found)
    else:
        folders = Counter(_module_or_path(read["path"]) for read in found)
        files = "\n".join(
            f"{area} ({counted(count, 'read')})" if area.endswith("/") else area
            for area, count in sorted(folders.items())
        )
    classes = why.get("classes", ())
    output.fields(
        {
            "Catalog": f"{why['environment']} at {why['version'][:12]}",
            "Compiled": ago(why["compiled_at"]),
            "Because": "\n".join(why["why"]),
            "Last request": ago(why["checked_at"]) + ("" if why["current"] else ", which did not give this catalog"),
            "Environment": why.get("environment_origin") and f"chosen by {why['environment_origin']}",
            "Groups": "\n".join(why.get("groups", ())),
            "Classes": "\n".join(f"{each['name']}, from {' and '.join(each['origins'])}" for each in classes),
            "Uncacheable": "\n".join(why["uncacheable"]),
            "Facts": "\n".join(fact for fact in why["facts"] if fact not in absent_facts) or "none",
            "Not facts": "\n".join(sorted(absent_facts)),
            "Exports": "\n".join(why["exports"]),
            "Queries": "\n".join(why["queries"]),
            "Probes": "\n".join(why.get("probes", ())),
            "Files": files,
            "Not found": "\n".join(sorted(absent_files)) if everything else len(absent_files) or None,
        }
    )


def _module_or_path(path: str) -> str:
    """The module that a path lies in, or the path itself outside any."""
    steps = path.split("/")
    depth = {".modules": 3, "modules": 2, "site-modules": 2, "site": 2}.get(steps[0])
    return "/".join(steps[:depth]) + "/" if depth and len(steps) >= depth else path
