"""A promise that a folder is a checkout of a branch, tag or commit of a git repository."""

import os
import subprocess

from cfengine import PromiseModule, Result, ValidationError


class GitError(Exception):
    pass


def git(*arguments):
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run(
        ["git", *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, env=environment
    )
    if done.returncode:
        raise GitError(done.stderr.strip())
    return done.stdout.strip()


def not_an_option(value):
    if not value or value.startswith("-"):
        raise ValidationError(f"{value!r} must not be empty or start with a dash")


class Git(PromiseModule):
    supports_action_policy = True

    def __init__(self):
        super().__init__("git", "1.0.0")
        self.add_attribute("repository", str, required=True, validator=not_an_option)
        self.add_attribute("version", str, default="HEAD", validator=not_an_option)
        self.add_attribute("force", bool, default=False)

    def validate_promise(self, promiser, attributes, metadata):
        if not os.path.isabs(promiser):
            raise ValidationError(f"{promiser} must be an absolute path")

    def evaluate_promise(self, promiser, attributes, metadata):
        wanted = self.create_attribute_object(promiser, attributes)
        try:
            commit = self.resolve(wanted.repository, wanted.version)
            cloned = os.path.isdir(os.path.join(promiser, ".git"))
            edited = cloned and git("--no-optional-locks", "-C", promiser, "status", "--porcelain", "-uno")
            if cloned and git("-C", promiser, "rev-parse", "HEAD").startswith(commit) and not (edited and wanted.force):
                return Result.KEPT
            if metadata.get("action_policy") == "warn":
                self.log_warning(f"{promiser} should be a checkout of {wanted.version}")
                return Result.NOT_KEPT
            if edited and not wanted.force:
                raise GitError(f"{promiser} has local changes, which only force may discard")
            if cloned:
                git(
                    "-C",
                    promiser,
                    "fetch",
                    "--tags",
                    "--force",
                    wanted.repository,
                    "+refs/heads/*:refs/remotes/origin/*",
                )
            else:
                git("clone", "--", wanted.repository, promiser)
            git("-C", promiser, "checkout", *(["--force"] if wanted.force else []), "--detach", commit)
        except GitError as error:
            self.log_error(error)
            return Result.NOT_KEPT
        self.log_info(f"Checked out {wanted.version} in {promiser}")
        return Result.REPAIRED, ["git_updated" if cloned else "git_cloned"]

    def resolve(self, repository, version):
        """The commit that a version stands for, found without fetching anything."""
        listing = git("ls-remote", repository, version, version + "^{}")
        commits = {name: commit for commit, name in map(str.split, listing.splitlines())}
        for name in (version, f"refs/tags/{version}^{{}}", f"refs/tags/{version}", f"refs/heads/{version}"):
            if name in commits:
                return commits[name]
        if len(version) < 7 or version.strip("0123456789abcdef"):
            raise GitError(f"the repository has no branch or tag {version}")
        return version


if __name__ == "__main__":
    Git().start()
