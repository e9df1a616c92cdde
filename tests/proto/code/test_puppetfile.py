from muster_proto.code.puppetfile import missing_modules

PUPPETFILE = """\ufeffmod 'puppetlabs/stdlib', '9.0.0'\r
  mod "puppetlabs-apache"
mod('ntp', git: 'https://git.example.com/ntp.git', install_path: 'vendor')
# mod 'acme/retired'
=begin
mod 'acme/older'
=end
moduledir 'elsewhere'
"""


def test_a_module_counts_in_any_folder_but_not_as_part_of_another(tmp_path):
    (tmp_path / "Puppetfile").write_bytes(PUPPETFILE.encode())
    paths = ["vendor/ntp/metadata.json", "site/profile/manifests/apache/php.pp"]
    assert missing_modules(tmp_path, paths) == ["apache", "stdlib"]


def test_a_folder_needs_no_puppetfile(tmp_path):
    assert missing_modules(tmp_path, []) == []
