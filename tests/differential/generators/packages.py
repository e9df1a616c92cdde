"""Trials of package. The image's repository has 1.0 and 2.0 of each, and t-srv needs its own version of t-lib."""


def apt(t):
    version = t.pick("1.0", "1.0", "2.0")
    installed = t.pick([], ["t-app"], ["t-app"], ["t-lib", "t-srv"])
    if installed:
        t.shell("dpkg -i " + " ".join(f"/repo/{name}_{version}.deb" for name in installed))
        t.shell(f"printf '%s hold\\n' {' '.join(installed)} | dpkg --set-selections", 0.3)
        t.shell(f"echo edited >/etc/{installed[0]}.conf", 0.3)
        t.shell(f"dpkg -r {installed[-1]}", 0.1)
    name = t.rarely(installed or ["t-app", "t-srv"], "t-virtual", "t-none")
    ensure = t.rarely([None, "latest", "absent", "purged", "1.0", "2.0", ">=1.5"], "3.0", ["2.0", "1.0"], "held")
    options = t.some(0.2, mark=t.pick("hold", "none"), configfiles="replace", allow_virtual=True)
    options |= t.some(0.1, uninstall_options=["--auto-remove"], reinstall_on_refresh=True, install_options=["-q"])
    if t.chance(0.25):
        options |= {"source": f"/repo/{name}_{t.pick('1.0', '2.0')}.deb", **t.some(0.5, provider="dpkg")}
    t.declare("package", name, ensure=ensure, **options)


def pip_and_gem(t):
    version, wanted = t.pick("1.0", "2.0"), t.pick("1.0", "2.0")
    ensure = t.pick("present", "absent", wanted, "purged")
    if t.chance(0.5):
        t.shell(f"pip3 install t-wheel=={version}", 0.6)
        t.declare("package", "t-wheel", provider="pip3", ensure=ensure)
    else:
        t.shell(f"gem install --local --no-document /repo/t-gem-{version}.gem", 0.6)
        source = f"/repo/t-gem-{wanted}.gem"
        t.declare("package", "t-gem", provider="gem", ensure=ensure, source=source, install_options=["--local"])
