import pytest

from tests.support.catalogs import message, parameters, refusal

MODULE = {
    "modules/web/manifests/init.pp": "class web { }\nclass web::inline { }",
    "modules/web/manifests/site/host.pp": "define web::site::host(Web::Port $port) { }",
    "modules/web/manifests/broken.pp": "class web::broken {{{",
    "modules/web/manifests/stray.pp": "class web::stray { }\nnotify { 'x': }",
    "modules/web/functions/twice.pp": "function web::twice($n) { $n * 2 }",
    "modules/web/types/port.pp": "type Web::Port = Integer[1, 65535]",
}


def test_loads_only_the_files_that_names_lead_to():
    found = parameters("include web::inline web::site::host { 'a': port => web::twice(40) }", MODULE)
    assert found == {"Class[Web::Inline]": {}, "Web::Site::Host[a]": {"port": 80}}


@pytest.mark.parametrize("conf", ["modulepath = site:modules\n", "\ufeff# own first\r\nmodulepath = 's*:modules'\r\n"])
def test_the_first_module_on_the_path_hides_the_rest(conf):
    files = MODULE | {"environment.conf": conf, "site/web/manifests/init.pp": "class web { }"}
    assert message("notify { 'it': message => [defined('web'), defined('web::inline')] }", files) == [True, False]


def test_site_manifests_run_in_the_order_of_their_paths():
    files = {"manifests/b.pp": "notify { 'b': }", "manifests/a/z.pp": "notify { 'a': }", "manifests/.x.pp": "{{"}
    assert list(parameters("notify { 'site': }", files)) == ["Notify[a]", "Notify[b]", "Notify[site]"]


def test_the_environment_has_functions_and_types_of_its_own():
    files = {
        "functions/environment/one.pp": "function environment::one() { 1 }",
        "types/environment/count.pp": "type Environment::Count = Integer",
    }
    assert message("notify { 'it': message => environment::one() =~ Environment::Count }", files) is True


def test_aliases_may_refer_to_each_other_and_to_unknown_types():
    code = """
    type A = Array[Variant[B, Integer, No::Such]]
    type B = Hash[String, A]
    notify { 'it': message => [[1, { 'a' => [2] }] =~ A, ['x'] =~ A] }
    """
    assert message(code) == [True, False]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("\ninclude web::site::hots", "site.pp:2:1: Unknown class web::site::hots"),
        ("include wbe::inline", "Did you mean web::inline?"),
        ("web::site::hots { 'a': }", "Did you mean web::site::host?"),
        ("web { 'a': }", "web is a class"),
        ("include web::site::host", "is a defined type"),
        ("notice(1 =~ Web::Prot)", "Did you mean Web::Port?"),
        ("notice(web::twise(1))", "Did you mean web::twice?"),
        ("include web::broken", "modules/web/manifests/broken.pp:1:"),
        ("include web::stray", "modules/web/manifests/stray.pp:2:1"),
        ("include '../web'", "Unknown class"),
    ],
)
def test_refuses(code, cause):
    assert cause in refusal(code, MODULE)


def test_a_bad_line_of_environment_conf_is_named():
    assert "environment.conf:2:1" in refusal("", {"environment.conf": "# fine\nmodulepath site"})
