import pytest

from muster_language.code.settings import Settings


def test_a_template_sees_variables_and_facts_and_trims(site):
    text = "<%= @a %> <%= @kernel %> <%= @none.inspect %>\n  <%- @list.each do |v| -%>\n<%= v.inspect %>;<% end %>"
    assert site.render(text, "$a = 'é' $list = [1.0, undef, {1 => /x/}]") == "é Linux nil\n1.0;nil;{1=>/x/};"


def test_a_variable_set_to_undef_hides_a_fact(site):
    site.template("<%= @kernel.inspect %> <%= defined?(@kernel).inspect %>")
    assert site.evaluate("with(undef) |$kernel| { template('m/t.erb') }") == "nil nil"


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("scope['c::p']", "1"),
        ("scope.lookupvar('::kernel')", "Linux"),
        ("scope.to_hash['kernel']", "Linux"),
        ("[scope.exist?('nothing'), has_variable?('nothing')]", "[true, false]"),
        ("classes", '["settings", "c"]'),
        ("scope.function_versioncmp(%w[1.10 1.9])", "1"),
        ("scope.call_function('map', [[1, 2]]) { |x| x * 2 }", "[2, 4]"),
        ("scope.call_function('each', [[1, 2]]) { |x| break x + 6 }", "7"),
        ("(scope.call_function('fail', ['no']) rescue 'rescued')", "rescued"),
        ("instance_variable_get('@ker' + 'nel')", "Linux"),
        ("eval('@ker' + 'nel')", "Linux"),
        ("ERB.new('<' + '%= @ker' + 'nel %' + '>').result(binding)", "Linux"),
        ('"#@kernel #{defined?(@uptime)}"', "Linux instance-variable"),
        ("{}.merge(@os['release'])", '{"major"=>"12"}'),
        ("(case @facts['os'] when Hash then 'hash' end)", "hash"),
        ("{'r' => @os['release']}.to_yaml", "---\nr:\n  major: '12'\n"),
        ("[@os['release']].to_json", '[{"major":"12"}]'),
        ("Marshal.load(Marshal.dump(@os)).keys", '["name", "release"]'),
        ("Digest::MD5.hexdigest('')[0, 4] + [1, 1].to_set.size.to_s", "d41d1"),
    ],
)
def test_what_templates_use(site, code, text):
    for _ in range(2):
        assert site.render(f"<%= {code} %>", "class c($p = 1) {} include c $nothing = undef") == text


def test_a_change_in_place_shows_in_the_manifest_but_not_in_the_next_compile(site):
    site.template("<% @all['list'] << @uptime; @text.upcase! %>")
    before = "$list = [1] $all = {list => $list} $text = 'ab' $x = template('m/t.erb')"
    for uptime in (5, 6, 5):
        assert site.evaluate("[$list, $text]", before, uptime=uptime) == [[1, uptime], "AB"]


def test_sorting_in_place_keeps_the_items_intact(site):
    site.template("<% @all.sort_by! { |each| each['n'] } %>")
    before = "$b = {n => 2} $all = [$b, {n => 1}] $x = template('m/t.erb')"
    assert site.evaluate("[$b, $all]", before) == [{"n": 2}, [{"n": 1}, {"n": 2}]]


def test_nested_templates_share_what_setvar_made(site):
    site.template("<% scope['shared'][:seen] = scope['shared'][:item] %>", "inner")
    outer = "<% scope.setvar('shared', {}); [1, 2].each do |n| scope['shared'][:item] = n %>"
    outer += "<%= scope.function_template(['m/inner.erb']) %><%= scope['shared'][:seen] %><% end %>"
    assert [site.render(outer), site.render(outer)] == ["12", "12"]


def test_facts_cannot_be_changed(site):
    site.template("\n<% @disks << 'sdb' %>")
    assert "frozen" in site.error("template('m/t.erb')")


def test_an_unknown_variable_is_an_error_only_when_strict(site):
    assert site.render("<%= scope['nope'].inspect %>") == "nil"
    site.settings = Settings(puppet=8)
    assert "Unknown variable $nope" in site.error("template('m/t.erb')")


@pytest.mark.parametrize("code", ["<%= nope %>", "<% raise 'no' %>", "<%= 1 +* 2 %>"])
def test_an_error_names_the_line_of_the_template(site, code):
    site.template(f"one\n<%# two %>\n{code}\n")
    assert site.error("template('m/t.erb')").startswith("modules/m/templates/t.erb:3:")


def test_an_error_does_not_show_the_value(site):
    site.template("<%= @password.nope %>")
    assert "hunter2" not in site.error("template('m/t.erb')", "$password = 'hunter2'")


HELPERS = """
    é <%-
      def shout(text, mark: '!') = "#{louder(text)}#{mark} #{@kernel} #{@local}"
      def louder(text)
        text.upcase
      end
    -%>
"""


@pytest.mark.parametrize(
    ("before", "inside"), [("template('m/helpers.erb')", ""), ("", "<% scope.function_template(['m/helpers.erb']) %>")]
)
def test_a_template_can_call_the_methods_of_one_that_was_rendered_before(site, before, inside):
    site.template(HELPERS, "helpers")
    for kernel in ("Linux", "Linux", "Linux", "Darwin"):
        text = site.render(inside + "<%= shout('a', mark: '?') %>", f"$local = 'l' {before}", kernel=kernel)
        assert text == f"A? {kernel} l"


def test_the_methods_of_a_template_do_not_reach_the_next_compile(site):
    site.template(HELPERS, "helpers")
    for _ in range(3):
        assert site.render("<%= louder('a') %>", "template('m/helpers.erb')") == "A"
    assert "louder is not defined" in site.error("template('m/t.erb')")
