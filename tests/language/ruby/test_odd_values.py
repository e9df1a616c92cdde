"""Whatever Ruby gives or raises, the compile ends with a catalog that can be written, or with a clear error."""

import orjson
import pytest

from muster_language.errors import PuppetError


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("2**70", "Notify[v] holds an integer of more than 64 bits"),
        ("10**5000", "at most 8192 bits"),
        ('{ "\\xFF" => 1 }', "a name that is not UTF-8 text"),
        ("[].tap { |list| list << list }", "nested more than 250 deep"),
        ("BasicObject.new", "a BasicObject"),
        ("Puppet::Pops::Time::Timespan.new('a')", "'timespan' from parts that do not fit"),
        ("Puppet::Pops::Types::PClassType.new(5)", "'class' from parts that do not fit"),
        ("Puppet::Pops::Types::TypeParser.new.parse(5)", "a value that it cannot take"),
        ("raise ''", "Ruby raised RuntimeError"),
        ("raise 'é'.encode('UTF-16LE')", "é"),
        ("raise Class.new(StandardError) { def message = raise }", "cannot be described"),
        ('call_function("\\xFF")', "Unknown function ?()"),
        ('ObjectSpace.each_object(IO) { |io| io.syswrite("junk\\n") rescue nil }', "wrote to the pipe"),
    ],
)
def test_an_odd_value_or_exception_is_a_clear_error(site, code, words):
    site.internal(code)
    with pytest.raises(PuppetError) as caught:
        site.evaluate("m::f()")
    assert words in str(caught.value)
    assert site.render("<%= 1 %>") == "1"


@pytest.mark.parametrize(
    ("code", "text"),
    [('"a\\xFF".b.to_sym', "a\ufffd"), ('Class.new { def to_s = "a\\xFF" }.new', "a\ufffd"), ("2**70", str(2**70))],
)
def test_an_odd_value_has_a_text(site, code, text):
    site.internal(code)
    assert site.evaluate('"${m::f()}"') == text


def test_bytes_in_a_message_are_replaced(site):
    site.internal('Puppet.warning("a\\xFF"); "b\\xFF"')
    site.evaluate("notice(m::f())")
    assert orjson.dumps([message.text for message in site.messages]).decode() == '["a\ufffd","b?"]'
