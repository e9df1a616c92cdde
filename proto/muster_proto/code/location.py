"""Where the code of an environment is: in a folder, or at a ref of a git repository."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_proto.code import git, r10k
from muster_proto.code.folder import Folder
from muster_proto.errors import Refused


@dataclass(frozen=True)
class CodeLocation:
    """One environment's code, in a folder or at a ref of a repository."""

    source: str
    environment: str
    ref: str | None = None

    @contextmanager
    def read(
        self, modulepath: Sequence[Path], prepare: Sequence[str] = (), ignore: Sequence[str] = ()
    ) -> Iterator[tuple[Folder, str]]:
        """The code as a snapshot, and words for where it came from. `prepare` is a command to run in a checkout."""
        if self.ref is not None:
            with git.checkout(self.source, self.ref, prepare, has_modules=bool(modulepath)) as (root, origin):
                yield Folder(root, self.environment, modulepath, confined=True, ignore=ignore), origin
            return
        if prepare:
            raise Refused("--prepare is for a git checkout: give --ref too")
        root = Path(self.source)
        r10k.recorded_environment(root)
        folder = Folder(root, self.environment, modulepath, ignore=ignore)
        yield folder, f"{root.absolute()} {git.work_tree(root) or ''}".rstrip()


def find_code(
    source: str, environment: str | None, ref: str | None, *, all_branches: bool = False
) -> list[CodeLocation]:
    """Several for all of a repository's branches, or for a folder of environments such as r10k writes."""
    if ref is not None and all_branches:
        raise Refused("Give --ref or --all-branches, not both")
    if ref is not None:
        if environment is None and ref.removeprefix("refs/heads/") not in git.branches(source):
            raise Refused(f"The repository has no branch {ref}. For a tag or a commit, give --environment.")
        return [CodeLocation(source, environment or git.environment_of(ref), ref)]
    if all_branches:
        found = [CodeLocation(source, git.environment_of(name), f"refs/heads/{name}") for name in git.branches(source)]
    elif folders := r10k.environment_folders(Path(source)):
        found = [CodeLocation(str(folder), git.environment_of(folder.name)) for folder in folders]
    else:
        return [CodeLocation(source, environment or r10k.recorded_environment(Path(source)) or DEFAULT_ENVIRONMENT)]
    found = [code for code in found if environment in (None, code.environment)]
    if not found:
        raise Refused(f"{git.without_credentials(source)} has no environment {environment or 'at all'}")
    name, count = Counter(code.environment for code in found).most_common(1)[0]
    if count > 1:
        raise Refused(f"Two branches or folders would both be the environment {name}")
    return found
