# `build` gives it a finished tree, which rpm must neither strip, compile again nor search for dependencies.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_payload w2.xzdio

Name: muster-agent
Version: %{muster_version}
Release: 1
Summary: Keeps a node in the state that a Puppet control repo describes
License: Apache-2.0
AutoReqProv: no
Requires: glibc >= 2.28
Requires: ca-certificates
Requires(post): ca-certificates, coreutils
Suggests: ruby

%description
The muster agent, with its own Python in /opt/muster-agent.

%install
cp -a %{muster_tree}/. %{buildroot}

%files
%defattr(-,root,root,-)
/opt/muster-agent
%ghost /opt/muster-agent/ssl/cert.pem
/usr/bin/muster
/usr/lib/systemd/system/muster-agent.service

%post
# Its OpenSSL trusts what the host trusts, and each family keeps that in another file.
for bundle in /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem /etc/pki/tls/certs/ca-bundle.crt \
    /etc/ssl/ca-bundle.pem /etc/ssl/certs/ca-certificates.crt; do
  if [ -e "$bundle" ]; then
    ln -sfn "$bundle" /opt/muster-agent/ssl/cert.pem
    break
  fi
done
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  # Without waiting: the upgrade may be a part of the agent's own run, which ends before the agent stops.
  systemctl try-restart --no-block muster-agent.service
fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
  systemctl disable --now --no-block muster-agent.service
fi
