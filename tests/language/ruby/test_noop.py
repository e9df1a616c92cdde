"""A function that takes over its scope's `lookupdefaults`, as the noop() of public modules does."""

import pytest

INTERNAL = ", Puppet::Functions::InternalFunction"
SINGLETON_METHODS = """
    dispatch(:dry) { scope_param; optional_param 'Optional[Boolean]', :wanted }
    def dry(scope, wanted = true)
      scope.define_singleton_method(:dry_run) { wanted }
      def scope.lookupdefaults(type)
        param = Puppet::Parser::Resource::Param.new(name: :noop, value: dry_run, source: source)
        super.merge(noop: param).tap { @defaults[type][:noop] = param }
      end
    end
"""
LEGACY = """
    @dry = args.fetch(0, true)
    class << self
      def lookupdefaults(type) = super.merge(noop: Puppet::Parser::Resource::Param.new(name: :noop, value: @dry))
    end
"""
MIXIN = """
    dispatch(:dry) { scope_param; optional_param 'Boolean', :wanted }
    def dry(scope, wanted = true)
      param = Puppet::Parser::Resource::Param.new(name: :noop, value: wanted)
      scope.%s(Module.new { define_method(:lookupdefaults) { |type| super(type).merge(noop: param) } })
    end
"""


@pytest.fixture(params=["singleton methods", "legacy", "extend", "singleton_class.prepend"])
def dry(request, site):
    """Puppet code that calls the function."""
    if request.param == "legacy":
        site.legacy("dry", LEGACY, "arity: -1")
        return "dry"
    site.function(SINGLETON_METHODS if "methods" in request.param else MIXIN % request.param, "dry", base=INTERNAL)
    return "m::dry"


def noops(site, code):
    return {ref: given["noop"] for ref, given in site.parameters(code).items() if "noop" in given}


def test_what_is_declared_below_the_call_is_a_dry_run(site, dry):
    code = f"""
        define part {{ notify {{ "in $title": }} }}
        class inner {{ notify {{ 'inner': }} }}
        class live {{ {dry}(false) notify {{ 'live': }} }}
        class trial {{
          notify {{ 'earlier': }}
          {dry}()
          notify {{ 'plain': ; 'forced': noop => false }}
          part {{ 'p': }}
          include inner, live
        }}
        include trial
        notify {{ 'outside': }}
    """
    for _ in range(2):
        assert noops(site, code) == {
            "Notify[plain]": True,
            "Notify[forced]": False,
            "Part[p]": True,
            "Notify[in p]": True,
            "Class[Inner]": True,
            "Notify[inner]": True,
            "Class[Live]": True,
            "Notify[live]": False,
        }
    assert noops(site, "notify { 'next node': message => inline_template('<%= scope.tags %>') }") == {}


def test_each_instance_of_a_define_has_its_own_choice(site, dry):
    code = (
        f"define d($on) {{ [1].each |$_| {{ {dry}($on) }} notify {{ $title: }} }} d {{ a: on => true; b: on => false }}"
    )
    assert noops(site, code) == {"Notify[a]": True, "Notify[b]": False}


def test_other_defaults_still_apply_and_can_be_overridden(site):
    site.function(SINGLETON_METHODS, "dry", base=INTERNAL)
    code = """
        File { owner => 'root' }
        class trial { m::dry() File { mode => '0644' } file { '/a': } File <| |> { group => 'staff' } }
        include trial
    """
    assert site.parameters(code)["File[/a]"] == {"owner": "root", "mode": "0644", "noop": True, "group": "staff"}


def test_undef_ends_a_dry_run(site):
    site.function(SINGLETON_METHODS, "dry", base=INTERNAL)
    code = "class live { m::dry(undef) notify { 'live': } } class trial { m::dry() include live } include trial"
    assert noops(site, code) == {"Class[Live]": True}


def test_a_search_for_defaults_that_fails_stops_the_compile(site):
    site.function("def f = closure_scope.define_singleton_method(:lookupdefaults) { |_| raise 'no defaults' }")
    assert "f.rb:2:1: no defaults" in site.error("1", "m::f()")
