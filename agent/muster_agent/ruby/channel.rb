# Lines of JSON between the agent and this process, kept apart from whatever module code prints.
require 'json'

module Muster
  class Channel
    def initialize
      @input = STDIN.dup
      @output = STDOUT.dup
      @output.sync = true
      STDIN.reopen(File::NULL)
      STDOUT.reopen(STDERR)
      Encoding.default_external = Encoding::UTF_8
    end

    def receive
      line = @input.gets
      line && JSON.parse(line.force_encoding('UTF-8'), max_nesting: false, allow_nan: true)
    end

    def tell(*message)
      @output.write("#{JSON.generate(plain(message), max_nesting: false)}\n")
    end

    private

    def plain(value)
      case value
      when Hash then value.to_h { |key, item| [plain(key.to_s), plain(item)] }
      when Array then value.map { |item| plain(item) }
      when nil, true, false, Integer then value
      when Float then value.finite? ? value : value.to_s
      else value.to_s.dup.force_encoding('UTF-8').scrub
      end
    end
  end
end
