# frozen_string_literal: true

Puppet::Reports.register_report(:log) do
  desc "Copies each report's log to the orchestrator's."

  def process
    logs.each { |line| Puppet.public_send(line.level, "//#{host}/#{line.source}: #{line.message}") }
  end
end
