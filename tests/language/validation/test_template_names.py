import pytest

from muster_language.validation.files import validate_files

BROKEN = {"modules/m/templates/old/motd.conf.erb": b"PK\x03\x04\x99"}


def manifest(text, module="m"):
    return {f"modules/{module}/manifests/init.pp": f"class {module} {{\n{text}\n}}"}


@pytest.mark.parametrize(
    "files",
    [
        manifest("$a = template('m/old/motd.conf.erb')", "other"),
        manifest('$a = template("${module_name}/old/motd.conf.erb")'),
        manifest('$a = template("$module_name/$title")'),
        manifest("$a = template(\"m/${facts['os']['family']}/motd.conf.erb\")"),
        manifest('$a = template("${from}/old/${title}.conf.erb")', "other"),
        manifest("$a = template(sprintf('m/old/%s.erb', $title))"),
        manifest("$a = template(['m', 'old', 'motd.conf.erb'].join('/'))"),
        manifest("$a = template('/etc/puppet/code/modules/m/templates/old/motd.conf.erb')"),
        manifest('$a = template("/etc/${environment}/m/templates/${title}")', "other"),
        manifest('$a = template("${title}.erb")') | {"data/common.yaml": "name: m/old/motd.conf"},
        {"hieradata/role/web.yaml": "m::template: m/old/motd.conf.erb"},
        {"modules/m/data/common.json": '{"m::template": "m/%{facts.age}/motd.conf.erb"}'},
        {"modules/m/templates/a.erb": '<%= scope.function_template(["m/old/#{@name}.erb"]) %>'},
        {"manifests/site.pp": "$a = template('m/old/motd.conf.erb')"},
    ],
)
def test_a_broken_template_that_could_be_named_is_an_error(repo, files):
    (error,) = validate_files(repo(BROKEN | files).environment).errors
    assert "motd.conf.erb" in str(error)


@pytest.mark.parametrize(
    "files",
    [
        {},
        manifest("# $a = template('m/old/motd.conf.erb')"),
        manifest("$a = template('other/old/motd.conf.erb', 'm/motd.conf.erb')"),
        manifest('$a = template("${module_name}/old/${title}.erb")', "other"),
        manifest('$a = template("m/new/${title}.erb")'),
        manifest('$a = template("${title}.erb")\n$b = "${folder}/${file}"'),
        {"modules/m/spec/m_spec.rb": "render('m/old/motd.conf.erb')"},
    ],
)
def test_a_broken_template_that_nothing_names_is_a_warning(repo, files):
    validation = validate_files(repo(BROKEN | files).environment)
    (warning,) = validation.warnings
    assert validation.errors == []
    assert warning.startswith("modules/m/templates/old/motd.conf.erb:1:")
