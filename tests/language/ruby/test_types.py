import pytest

from muster_language.code.node import Node
from muster_language.errors import PuppetError

PAIR = """
Puppet::Type.newtype(:pair) do
  ensurable
  newparam(:left, namevar: true)
  newparam(:right) { isnamevar }
  %%i[size colour].each { |name| newproperty(name, parent: Puppet::Property::Boolean) { defaultto 1 } }
  def self.title_patterns = [[/^(\\w+):(\\w+)$/, [[:left], [:right, %s]]]]
end
"""


def parameters(site, code):
    return site.compile(code).catalog["resources"][-1]["parameters"]


@pytest.mark.parametrize(("convert", "right"), [("nil", "b"), ("->(x) { x }", "b"), ("->(x) { x.upcase }", "B")])
def test_title_patterns_give_attributes(site, convert, right):
    site.write("lib/puppet/type/pair.rb", PAIR % convert)
    assert parameters(site, "pair { 'a:b': size => 1 }") == {"left": "a", "right": right, "size": 1}


@pytest.mark.parametrize("convert", ["nil", "->(x) { x }"])
def test_one_node_s_attributes_do_not_reach_the_next_with_the_same_title(site, convert):
    site.write("lib/puppet/type/pair.rb", PAIR % convert)
    environment = site.environment("pair { 'a:b': size => $facts['size'] }")
    first, second = (environment.compile(Node("a", facts)).catalog["resources"][-1] for facts in ({"size": 1}, {}))
    assert first["parameters"] == {"left": "a", "right": "b", "size": 1}
    assert second["parameters"] == {"left": "a", "right": "b"}


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("pair { 'a:b': weight => 1 }", "no parameter named 'weight'"),
        ("pair { 'a': }", "fits none of the title patterns"),
        ("pair { 'a:b': ; 'a:c': right => 'b' }", "is the same thing as"),
    ],
)
def test_a_declaration_must_fit_the_type(site, code, words):
    site.write("lib/puppet/type/pair.rb", PAIR % "nil")
    with pytest.raises(PuppetError, match=words):
        site.compile(code)


def test_a_type_takes_provider_once_it_has_one(site):
    site.write("lib/puppet/type/thing.rb", "Puppet::Type.newtype(:thing) { newparam(:name) }")
    with pytest.raises(PuppetError, match="provider"):
        site.compile("thing { 'a': provider => x }")
    site.files["modules/other/lib/puppet/provider/thing/x.rb"] = "Puppet::Type.type(:thing).provide(:x) {}"
    assert parameters(site, "thing { 'a': provider => x }") == {"provider": "x"}


def test_a_type_of_the_resource_api_has_named_title_patterns(site):
    definition = """
        require 'puppet/resource_api'
        Puppet::ResourceApi.register_type(name: 'gem', title_patterns: [{pattern: /^(?<package>.*)@(?<source>.*)$/}],
          attributes: {package: {behaviour: :namevar}, source: {behaviour: :namevar}, level: {type: 'Integer'}})
    """
    site.write("lib/puppet/type/gem.rb", definition)
    assert parameters(site, "gem { 'a@b': level => 1 }") == {"package": "a", "source": "b", "level": 1}


def test_a_data_type_has_the_attributes_of_its_interface(site):
    definition = "Puppet::DataTypes.create_type('M::User') { interface 'attributes => { name => String }' }"
    site.write("lib/puppet/datatypes/m/user.rb", definition)
    site.function("dispatch(:f) { param 'M::User', :user }\ndef f(user) = user.name.upcase")
    assert site.evaluate("[M::User('ann').name, m::f(M::User('ann'))]") == ["ann", "ANN"]
