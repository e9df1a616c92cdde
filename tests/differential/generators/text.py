"""Trials of file_line, ini_setting and concat."""

import json


def text_file(t, text):
    if t.chance(0.93):
        t.write("/srv/it", text.removesuffix("\n") if t.chance(0.1) else text)
        odd = ["ln /srv/it /srv/twin", "mv /srv/it /srv/real; ln -s real /srv/it", "chown alice /srv/it"]
        t.shell(t.pick(*odd, "touch /mnt/it; mount --bind /srv/it /mnt/it; mount --bind /mnt/it /srv/it"), 0.2)


def file_line(t):
    lines = ["Port 22", "Port 22", "#Port 22", "Port 2222", "UseDNS no", "", "[main]", "  Port 1", "é"]
    text_file(t, t.lines(lines, 5))
    options = t.some(
        0.25,
        after=t.pick(r"^\[main", "Port", "nothing"),
        multiple=t.rarely([True, False], "yes"),
        replace=t.pick(True, False),
        append_on_no_match=t.pick(True, False),
        match_for_absence=True,
    )
    options |= t.some(0.1, replace_all_matches_not_matching_line=True, encoding=t.pick("ASCII-8BIT", "latin1", "none"))
    match = t.rarely([None, "^Port", r"^#?Port\s", "Port 2+$", "^none"], "*.info", "(?i)port", "")
    line = t.rarely(["Port 2222", "Port 22", "UseDNS no"], None, "", "a\nb")
    t.declare("file_line", "it", path="/srv/it", ensure=t.pick(None, None, "absent"), line=line, match=match, **options)


def ini_setting(t):
    settings = ["k = old", "k=new", "k = b", "  j = 1", "; k = off", "#k=off", "", "", "k2 = x ", "k: old", "flag"]
    sections = [t.lines(settings, 2) if t.chance(0.3) else ""]
    sections += [f"{heading}\n{t.lines(settings, 4)}" for heading in t.sample(["[s]", "[t]", " [u] "], t.randint(0, 3))]
    text_file(t, "".join(sections))
    options = t.some(
        0.1,
        key_val_separator=t.pick("=", ": ", " ", ""),
        force_new_section_creation=False,
        indent_width=t.pick(2, "4"),
        indent_char="\t",
        refreshonly=True,
        show_diff=t.pick("md5", False),
    )
    t.declare(
        "ini_setting",
        "it",
        path="/srv/it",
        ensure=t.pick(None, None, "absent"),
        section=t.pick("s", "s", "t", "new", None),
        setting=t.rarely(["k", "k", "j", "new"], None),
        value=t.rarely(["new", "b", " padded ", 5, True, "", ["new", "b"]], None, []),
        **options,
    )


SCALARS = ["text", "80,443", "08", "1_000", "12:30", "yes", "y", "~", "", "a: b", "-x", "é", "a\nb", "a\n", "a\n\n"]
SCALARS += ["2020-01-02", ":sym", "0x1f", "1e3", "1.0", " lead", 'say "x"', "word " * 30, 1, 1.5, True, None, [], {}]


def document(t, format):
    if format == "yaml" and t.chance(0.3):
        return f"{t.pick('a', 'on', '1')}: {t.pick('1,000', '12:30', '0o7', '010', 'No', '1e3', '.5', '52:54:00:12')}\n"
    values = [t.choice(SCALARS), t.sample(SCALARS, 2), {t.pick("x", "y"): t.choice(SCALARS)}]
    return json.dumps({key: t.choice(values) for key in t.sample("abcde", t.randint(0, 2))}, ensure_ascii=False)


def concat(t):
    t.shell("echo old >/srv/it", 0.5)
    t.shell("printf sourced >/srv/part")
    format = t.pick("plain", "plain", "plain", "yaml", "yaml", "json", "json-pretty", "json-array")
    options = t.some(0.3, order=t.pick("alpha", "numeric"), ensure_newline=True, force=True, mode="0600")
    options |= t.some(0.08, ensure="absent", replace=False, owner="alice", create_empty_file=False, backup=".bak")
    tag = t.pick("own", "own", ["own", "shared"])
    t.declare("concat_file", "it", path="/srv/it", format=format, tag=tag, **options)
    for name in t.sample(["b", "a", "B", "10", "9"], t.randint(0, 3)):
        if format != "plain":
            maker = {"content": document(t, format)}
        elif t.chance(0.8):
            maker = {"content": t.pick(f"{name}\n", name, "", f"{name}\n\nmore")}
        else:
            maker = {"source": t.rarely(["/srv/part", ["/srv/none", "/srv/part"]], "/srv/none")}
        place = t.pick({"target": "it"}, {"target": "/srv/it"}, {"target": "other", "tag": t.pick("own", "shared")})
        t.declare("concat_fragment", name, order=t.rarely([None, "01", 2, "100"], "x", "a/b"), **place, **maker)
