# Loaded through RUBYOPT: keeps Facter from asking cloud metadata addresses, whatever /etc/facter says.
module Facter
  class ConfigReader
    singleton_class.prepend(Module.new do
      def init(*) = super(ENV.fetch('TEST_FACTER_CONF'))
    end)
  end

  module Util
    module Resolvers
      module Http
        singleton_class.prepend(Module.new do
          def make_request(*) = ''
        end)
      end
    end
  end
end
