import pytest


@pytest.mark.parametrize("age", ["'30'", "0"])
def test_an_age_that_puppet_refuses_removes_nothing(site, age):
    site.files({"old": ""})
    assert "one of the units" in site.apply(f"tidy {{ '@': recurse => true, age => {age} }}").refusal
    assert site.names() == ["old"]


def test_a_relative_path_fails_its_resource_alone(site):
    assert site.apply("tidy { 'logs': } file { '@/f': content => '' }").exit_code == 6
