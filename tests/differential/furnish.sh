# Runs once, inside the image, with no network. The arguments are the Debian packages to install.
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
apt-get -qy install "$@"
rm -rf /usr/sbin/policy-rc.d /var/lib/apt/lists/* /var/cache/apt/archives/*.deb /usr/share/doc/* /usr/share/locale/*
rm -f /usr/lib/python3*/EXTERNALLY-MANAGED /etc/apt/apt.conf.d/70debconf

mkdir -p /etc/facter /etc/ssh /repo
echo 'facts : { blocklist : [ "EC2", "ec2_metadata", "ec2_userdata", "az_metadata", "gce", "cloud" ] }' \
  >/etc/facter/facter.conf
printf '[global]\nno-index = true\nfind-links = /repo\n' >/etc/pip.conf

groupadd -g 2001 ops
groupadd -g 2002 dev
useradd -u 1001 -m -G ops alice
useradd -u 1002 -m bob

cd /repo
deb() {
  mkdir -p build/DEBIAN build/etc
  printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: none\n%b' "$1" "$2" "$3" \
    >build/DEBIAN/control
  echo "$2" >"build/etc/$1.conf"
  echo "/etc/$1.conf" >build/DEBIAN/conffiles
  printf '#!/bin/sh\necho %s %s >>/srv/%s.configured\n' "$1" "$2" "$1" >build/DEBIAN/postinst
  chmod 755 build/DEBIAN/postinst
  dpkg-deb -Znone -b build "$1_$2.deb"
  rm -r build
}
for version in 1.0 2.0; do
  deb t-app $version 'Provides: t-virtual\n'
  deb t-lib $version ''
  deb t-srv $version "Depends: t-lib (= $version)\n"

  echo "Gem::Specification.new('t-gem', '$version') { |s| s.summary = 'none'; s.authors = ['none'] }" >t.gemspec
  gem build --force t.gemspec

  info=t_wheel-$version.dist-info
  mkdir "$info"
  printf 'Metadata-Version: 2.1\nName: t-wheel\nVersion: %s\n' $version >"$info/METADATA"
  printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >"$info/WHEEL"
  : >"$info/RECORD"
  python3 -m zipfile -c "t_wheel-$version-py3-none-any.whl" "$info"
done
for file in *.deb; do
  dpkg-deb -f "$file"
  printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$file" "$(stat -c %s "$file")" "$(sha256sum <"$file" | cut -c-64)"
done >Packages
echo 'deb [trusted=yes] file:/repo ./' >/etc/apt/sources.list
apt-get -q update
