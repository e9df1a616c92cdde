import shutil

import pytest

from tests.support.chroot import PROJECT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

CODE = """
file { '/srv/www': ensure => directory }
file { '/srv/www/index.html': content => 'Hello from muster' }
nginx::site { 'example.com': folder => '/srv/www', port => 8080 }
"""
FETCH = """python3 -c 'import urllib.request as r; print(r.urlopen("http://127.0.0.1:8080").read().decode())'"""


def test_the_example_serves_a_page_and_repairs_its_configuration(debian):
    shutil.copytree(PROJECT / "examples/control-repo/site-modules/nginx", debian.root / "code/modules/nginx")
    debian.converge(CODE)
    assert debian.run(FETCH) == "Hello from muster\n"

    first = debian.run("cat /run/nginx.pid")
    debian.run("sed -i s/8080/8081/ /etc/nginx/conf.d/example.com.conf")
    said = debian.converge(CODE)
    assert "(drift)" in said
    assert debian.run("cat /run/nginx.pid") != first
    assert debian.run(FETCH) == "Hello from muster\n"
