# frozen_string_literal: true

Puppet::Reports.register_report(:store) do
  desc 'Writes each report, as YAML, to reportdir/NODE/MINUTE.yaml.'

  def process
    folder = File.join(Puppet[:reportdir], host)
    FileUtils.mkdir_p(folder, mode: 0o750)
    # By the run's own end, so that a backlog that is worked off within a minute keeps each report.
    ended = time + (metrics['time']&.[]('total') || 0)
    Puppet::FileSystem.replace_file(File.join(folder, ended.getutc.strftime('%Y%m%d%H%M.yaml')), 0o640) do |file|
      file.write(to_yaml)
    end
  end
end
