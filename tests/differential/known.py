"""The differences that are on purpose. docs/resource-types.md gives each to users.

A rule is a function of a trial and its result, and its docstring is the reason. Each is kept narrow, so that it does
not hide a fault.
"""

RULES = []


def rule(function):
    RULES.append(function)
    return function


def known_reason(trial, result):
    if result.muster.outcome == "crashed":
        return None
    return next((each.__doc__ for each in RULES if each(trial, result)), None)


def given(trial, type_name):
    """The parameters of the first resource of a type."""
    return next((each.parameters for each in trial.declared(type_name)), {})


def puppet_said(result, *texts):
    return any(text in message for message in result.puppet.messages for text in texts)


def differs_only_in(result, *prefixes):
    return all(path.startswith((*prefixes, "/srv/notified")) for path in result.differences)


@rule
def flapping(trial, result):
    """Puppet reports a change in every run, though it leaves the same"""
    outcomes = (result.muster.outcome, result.puppet.outcome, result.later.puppet.outcome)
    return outcomes == ("unchanged", "changed", "changed") and differs_only_in(result)


@rule
def slower(trial, result):
    """Puppet needs a second run to leave the same"""
    return result.muster.outcome == result.later.puppet.outcome == "changed" and not result.later.differences


@rule
def own_fault(trial, result):
    """Puppet fails through a fault of its own on what is valid"""
    faults = (
        "undefined method",
        "comparison of Array with Array",
        "yum.conf.repo",
        "wrong argument type nil",
        "Too many levels",
        "the target path is not trusted",
    )
    misused_option = any(each.parameters.get("allowdupe") for each in trial.resources) and puppet_said(result, " -o ")
    return result.puppet.outcome == "failed" and (puppet_said(result, *faults) or misused_option)


@rule
def first_group(trial, result):
    """Puppet tries only the first of a new user's list of primary groups"""
    return type(given(trial, "user").get("gid")) is list and puppet_said(result, "useradd: group 'nothing'")


@rule
def absent_variables(trial, result):
    """Puppet writes the word absent into a crontab, which is then refused"""
    return given(trial, "cron").get("environment") == "absent" and result.later.puppet.outcome == "changed"


@rule
def variable_with_line_break(trial, result):
    """Puppet never settles on a crontab variable with a line break"""
    return "\n" in given(trial, "cron").get("environment", "") and result.later.puppet.outcome == "changed"


@rule
def twin_of_named_job(trial, result):
    """Puppet prefers an unmarked job with the same command to the one with the resource's name"""
    jobs = [each for each in trial.declared("cron") if "by hand" in each.parameters.get("command", "")]
    tables = [text for text in trial.files.values() if "by hand" in text]
    return any(f"Name: {job.title}\n" in text for job in jobs for text in tables)


@rule
def shell_arguments(trial, result):
    """Puppet's shell provider drops the arguments of a command that is a list"""
    exec_ = given(trial, "exec")
    return exec_.get("provider") == "shell" and list in (type(exec_["command"]), type(exec_.get("onlyif")))


@rule
def mount_without_ensure(trial, result):
    """Puppet adds an entry for a mount that has no ensure, and remounts it"""
    has_no_ensure = trial.declared("mount") and "ensure" not in given(trial, "mount")
    return has_no_ensure and result.muster.outcome == "unchanged"


@rule
def key_file_of_another(trial, result):
    """Puppet writes to a key file that is not the user's, and then fails"""
    return result.muster.outcome == "failed" and puppet_said(result, "Operation not permitted @ apply2files")


@rule
def followed_link(trial, result):
    """With links => follow, Puppet does not see the link that it is to manage"""
    file = given(trial, "file")
    wants_link = "target" in file or file.get("ensure") in ("link", "/srv/file")
    is_link = any(line.startswith("ln -s") for line in trial.setup) or puppet_said(result, "to 'link' failed")
    return file.get("links") == "follow" and wants_link and is_link


@rule
def removed_too_early(trial, result):
    """Puppet removes what is there before it finds that it cannot make what should replace it"""
    is_gone = result.differences.get("/srv/it", [("", "")])[0][0] == "absent"
    causes = ("Cannot create a symlink without a target", "Execution of '/bin/false'")
    return result.muster.outcome == "failed" and is_gone and puppet_said(result, *causes)


@rule
def time_for_special(trial, result):
    """Puppet never replaces a special schedule with a time"""
    is_timed = given(trial, "cron").keys() & {"minute", "hour", "weekday", "month", "monthday"}
    return is_timed and trial.resources[0].title == "b" and result.later.puppet.outcome == "changed"


@rule
def job_without_command(trial, result):
    """Puppet logs an error for a job with no command, and counts it as created"""
    return result.muster.outcome == "failed" and puppet_said(result, "no command specified")


@rule
def setting_without_value(trial, result):
    """Puppet rewrites a file in every run for a setting with no value"""
    has_no_value = trial.declared("ini_setting") and not given(trial, "ini_setting").get("value", [])
    return has_no_value and result.muster.outcome == "unchanged" and result.later.puppet.outcome == "changed"


@rule
def other_repository_files(trial, result):
    """Puppet makes repository files that it has not changed readable to all"""
    sides = result.differences.values()
    only_modes = sides and all(
        len(muster) > 1 and puppet[1:2] == muster[1:2] and muster[0].startswith("-rw-------")
        for puppet, muster in sides
    )
    return trial.declared("yumrepo") and only_modes


@rule
def partly_applied(trial, result):
    """Puppet goes on with a file whose content or children it could not work out"""
    both_failed = result.puppet.outcome == result.muster.outcome == "failed"
    return both_failed and puppet_said(result, "eval_generate") and differs_only_in(result, "/srv/it")


@rule
def other_ip_version(trial, result):
    """Puppet overwrites a host's line for the other IP version"""
    has_both = "::2 aa" in trial.files.get("/etc/hosts", "") and "10.0.0.1 aa" in trial.files["/etc/hosts"]
    return has_both and any(each.title == "aa" for each in trial.resources) and differs_only_in(result, "/etc/hosts")


@rule
def other_target(trial, result):
    """Puppet takes an entry of the same name in another file for the resource's own"""
    if not given(trial, "host").get("target"):
        return False
    names = [each.title for each in trial.declared("host")]
    in_both = "aa" in trial.files.get("/srv/hosts", "") and "aa" in trial.files["/etc/hosts"]
    return any(name in trial.files["/etc/hosts"] for name in names) or (in_both and trial.declared("resources"))


@rule
def nameless_setting(trial, result):
    """Puppet writes a setting with no name"""
    setting = given(trial, "ini_setting")
    return "value" in setting and "setting" not in setting


@rule
def members(trial, result):
    """Puppet without libuser adds no members to a group"""
    return "members" in given(trial, "group") and differs_only_in(result, "/etc/group", "/etc/gshadow")


@rule
def purged_links(trial, result):
    """Puppet purges the links that the same resource should make"""
    return given(trial, "file").keys() >= {"target", "purge", "recurse"}


@rule
def absent_with_source(trial, result):
    """Puppet copies a source into a folder that is to be absent"""
    file = given(trial, "file")
    copied_alone = all(muster[0] == "absent" for _, muster in result.differences.values())
    return file.get("ensure") == "absent" and file.keys() >= {"source", "recurse"} and copied_alone


@rule
def backup_of_link(trial, result):
    """Puppet's backup of a link is a copy of what it leads to"""
    is_link = any(line.startswith("ln -s") for line in trial.setup)
    return is_link and result.differences and differs_only_in(result, "/srv/it.puppet-bak", "/srv/it.bak")


@rule
def fragments_of_absent(trial, result):
    """Puppet works out the content of a concat file that is to be absent, and fails on it"""
    is_absent = given(trial, "concat_file").get("ensure") == "absent"
    return is_absent and puppet_said(result, "eval_generate") and differs_only_in(result)


@rule
def group_of_new_link(trial, result):
    """Puppet makes a link as its owner, which gives it that user's group"""
    file = given(trial, "file")
    only_groups = result.differences and all(
        puppet[0].startswith("l") and muster == (puppet[0].rpartition(":")[0] + ":0", *puppet[1:])
        for puppet, muster in result.differences.values()
    )
    return "owner" in file and "group" not in file and only_groups


@rule
def moved_out_of_yum_conf(trial, result):
    """Puppet moves a repository that it changes from yum.conf to yum.conf.repo"""
    moved_to = "/etc/yum.repos.d/yum.conf.repo"
    return moved_to in result.differences and differs_only_in(result, "/etc/yum.conf", moved_to)


@rule
def lost_hold(trial, result):
    """Puppet lifts a package's hold for an upgrade that fails, and leaves it lifted"""
    was_held = any("hold" in line for line in trial.setup) and "mark" not in given(trial, "package")
    both_failed = result.puppet.outcome == result.muster.outcome == "failed"
    return was_held and both_failed and differs_only_in(result, "/var/lib/dpkg/status")


@rule
def mounted_through_link(trial, result):
    """Puppet mounts again, through a link, over what is mounted there"""
    is_linked = any(each.title == "/mnt/link" for each in trial.declared("mount"))
    return is_linked and result.differences.keys() == {"mounts"}
