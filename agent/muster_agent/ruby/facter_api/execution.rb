# Running commands, as facts do it.
module Facter
  module Core
    module Execution
      class ExecutionFailure < StandardError; end

      module_function

      def search_paths
        ENV.fetch('PATH', '').split(':') | %w[/sbin /usr/sbin]
      end

      def which(program)
        paths = program.start_with?('/') ? [program] : search_paths.map { |folder| File.join(folder, program) }
        paths.find { |path| File.file?(path) && File.executable?(path) }
      end

      def with_env(values)
        before = values.to_h { |name, _| [name, ENV[name]] }
        ENV.update(values)
        yield
      ensure
        ENV.update(before)
      end

      def exec(command)
        execute(command, on_fail: nil)
      end

      def execute(command, options = {})
        program = command[/\A\s*(?:"([^"]+)"|'([^']+)'|(\S+))/] && (Regexp.last_match.captures.compact.first)
        return run(command, options[:timeout] || options[:time_limit] || options[:limit]) if
          options[:expand] == false || (program && which(program))

        fallback = options.fetch(:on_fail, :raise)
        raise ExecutionFailure, "there is no command #{program}" if fallback == :raise

        fallback
      end

      def run(command, seconds)
        environment = { 'LC_ALL' => 'C', 'LANG' => 'C', 'PATH' => search_paths.join(':') }
        IO.popen(environment, ['/bin/sh', '-c', command], err: File::NULL) do |output|
          Timeout.timeout(seconds) { output.read }.scrub.strip
        rescue Timeout::Error
          Process.kill('KILL', output.pid)
          raise ExecutionFailure, "#{command} did not finish within #{seconds} s"
        end
      end
    end
  end
end
