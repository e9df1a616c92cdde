"""What a git server does: it keeps a repository, and signs the events that it sends."""

import hashlib
import hmac
import subprocess

SECRET = "shared with the git server"


def signed(body):
    return "sha256=" + hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest()


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def new_repository(folder, branch="production"):
    for arguments in (["init", "-b", branch], ["add", "."], ["commit", "-m", "First"]):
        git(folder, *arguments)
    return folder
