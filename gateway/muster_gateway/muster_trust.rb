# Tells muster's gateway where this agent keeps its certificates, and which CAs it trusts.
require 'openssl'

Facter.add(:muster_trust) do
  confine { defined?(Puppet) && File.readable?(Puppet[:localcacert]) }
  setcode do
    certificates = File.read(Puppet[:localcacert]).scan(/-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----/m)
    trusted = certificates.map { |pem| OpenSSL::Digest.hexdigest('SHA256', OpenSSL::X509::Certificate.new(pem).to_der) }
    %w[hostcrl localcacert hostcert].to_h { |name| [name, Puppet[name.to_sym]] }.merge('trusted' => trusted)
  end
end
