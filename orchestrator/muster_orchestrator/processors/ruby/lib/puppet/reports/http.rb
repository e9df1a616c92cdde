# frozen_string_literal: true

Puppet::Reports.register_report(:http) do
  desc 'Posts each report, as YAML, to the setting reporturl.'

  def process
    url = URI(Puppet[:reporturl])
    user, password = [url.user, url.password].map { |part| URI::DEFAULT_PARSER.unescape(part.to_s) }
    options = url.user ? { basic_auth: { user: user, password: password } } : {}
    answer = Puppet.runtime[:http].post(url, to_yaml, headers: { 'Content-Type' => 'application/x-yaml' }, options: options)
    # The rest of the address may be a secret.
    raise Puppet::Error, "#{url.host} answered #{answer.code} #{answer.reason}" unless answer.success?
  end
end
