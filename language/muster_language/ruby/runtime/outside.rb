# frozen_string_literal: true

module Muster
  # Watches for reads of anything but files: the clock, chance, the environment, programs and the network.
  #
  # One variable is a probe of its own. A call that consults the network, a program or the machine becomes a probe as a
  # whole, which covers its use of the clock and of chance too. In any other call those two can't be asked again.
  module Outside
    CLOCK = 'reads the clock'
    CHANCE = 'uses random numbers'
    PROGRAM = 'runs a program'
    NETWORK = 'uses the network'
    MACHINE = 'asks about the machine that compiles'
    # The compiler withholds this variable, which stdlib reads in every deprecated function, so it is always unset.
    UNSET = 'STDLIB_LOG_DEPRECATIONS'
    ENV_CHANGES = %i[[]= store delete clear update merge! replace delete_if keep_if reject! select! filter!
                     shift].freeze
    ENV_LOOKUPS = %i[[] fetch key? has_key? include? member?].freeze
    DATE_PARSERS = %i[parse strptime iso8601 xmlschema].freeze
    IN_LIBRARIES = {
      'Date' => [CLOCK, %i[today]], 'DateTime' => [CLOCK, %i[now]], 'Etc' => [MACHINE], 'PTY' => [PROGRAM],
      'Socket' => [NETWORK, %i[new open tcp unix gethostname getaddrinfo getnameinfo gethostbyname gethostbyaddr
                               getifaddrs ip_address_list getservbyname getservbyport]],
      'TCPSocket' => [NETWORK, %i[new open gethostbyname]], 'UDPSocket' => [NETWORK, %i[new open]],
      'UNIXSocket' => [NETWORK, %i[new open]], 'IPSocket' => [NETWORK, %i[getaddress]],
      'Addrinfo' => [NETWORK, %i[getaddrinfo foreach ip tcp udp]],
      'Resolv' => [NETWORK, %i[getaddress getaddresses getname getnames]],
      'OpenSSL::Random' => [CHANCE], 'OpenSSL::BN' => [CHANCE, %i[rand rand_range generate_prime]],
      'OpenSSL::PKey' => [CHANCE, %i[generate_key generate_parameters]], 'OpenSSL::PKCS7' => [CHANCE, %i[encrypt sign]],
      'OpenSSL::Config' => [MACHINE, %i[load new parse]], 'OpenSSL::PKCS12' => [CHANCE, %i[create]]
    }.freeze
    IN_LIBRARY_OBJECTS = {
      'OpenSSL::PKey::PKey' => [CHANCE, %i[sign encrypt]],
      'OpenSSL::PKey::EC' => [CHANCE, %i[generate_key generate_key!]],
      'OpenSSL::PKey::RSA' => [CHANCE, %i[public_encrypt sign_pss]],
      'OpenSSL::X509::Store' => [MACHINE, %i[verify add_file add_path set_default_paths]]
    }.freeze

    @watched = {}

    class << self
      # Says that the catalog cannot be cached, and why.
      def depends(reason)
        return if Libraries.loading? || Frame.current.nil?

        Code.keep_from_parent
        Code.loading ? Code.loading.reasons << reason : report(reason)
      end

      def report(reason)
        Frame.current.taint(:impure)
        Channel.note('uncacheable', reason) unless Frame.current.reasons.key?(reason)
        Frame.current.reasons[reason] = true
      end

      def noticed(doing)
        return if Libraries.loading? || Frame.current.nil?
        return depends(at_its_place(doing)) if Code.loading

        kind = [CLOCK, CHANCE].include?(doing) ? 'varies' : 'consults'
        Channel.note('outside', kind, at_its_place(doing)) unless Frame.current.reasons.key?(doing)
        Frame.current.reasons[doing] = true
      end

      def at_its_place(doing)
        path, line = Failure.place(caller)
        path ? "#{path}:#{line} #{doing}" : "Ruby #{doing}"
      end

      # Puts `check` in front of methods. It is given their arguments.
      def before(owner, names, &check)
        hidden = names.select { |name| owner.private_method_defined?(name) }
        owner.prepend(Module.new do
          (hidden + names.select { |name| owner.method_defined?(name) }).each do |name|
            define_method(name) do |*arguments, &block|
              check.call(arguments, name)
              super(*arguments, &block)
            end
            ruby2_keywords(name)
          end
          private(*hidden) unless hidden.empty?
        end)
      end

      def watch
        always(Time.singleton_class, %i[now], CLOCK)
        before(Time.singleton_class, %i[new]) { |arguments| noticed(CLOCK) if arguments.all?(Hash) }
        always(Process.singleton_class, %i[clock_gettime times], CLOCK)
        always(Process.singleton_class, %i[pid ppid uid euid gid egid], MACHINE)
        [Object, Kernel.singleton_class, Process.singleton_class].each do |owner|
          always(owner, %i[system ` spawn fork], PROGRAM)
        end
        always(IO.singleton_class, %i[popen], PROGRAM)
        watch_chance
        watch_environment
      end

      def watch_libraries
        IN_LIBRARIES.each do |name, (doing, methods)|
          once(name) { |owner| always(owner.singleton_class, methods || owner.singleton_methods, doing) }
        end
        IN_LIBRARY_OBJECTS.each do |name, (doing, methods)|
          once(name, :objects) do |owner|
            always(owner, methods, doing)
          end
        end
        %w[RSA DSA DH EC].each do |name|
          once("OpenSSL::PKey::#{name}") do |owner|
            before(owner.singleton_class, %i[new generate]) do |given, how|
              noticed(CHANCE) if how == :generate || given[0].is_a?(Integer)
            end
          end
        end
        %w[Date DateTime].each { |name| once(name, :parsers) { |owner| watch_dates(owner) } }
        once('Zlib::GzipReader') { |owner| Files.redirect(owner, %i[open], 'file') }
        once('Zlib::GzipWriter') { |owner| before(owner.singleton_class, %i[open]) { |given| Files.writes(given) } }
        once('ERB') { |owner| owner.prepend(Template::Nested) }
      end

      private

      def always(owner, names, doing) = before(owner, names) { noticed(doing) }

      def once(name, side = :module)
        return if @watched[[name, side]]

        owner = name.split('::').reduce(Object) do |outer, part|
          return if outer.autoload?(part) || !outer.const_defined?(part, false)

          outer.const_get(part, false)
        end
        @watched[[name, side]] = true
        yield owner
      end

      # Date takes from today whatever a text leaves out in front, and does so in C.
      def watch_dates(date)
        date.singleton_class.prepend(Module.new do
          DATE_PARSERS.each do |name|
            define_method(name) do |*arguments, **options|
              parsed = super(*arguments, **options)
              parts = send("_#{name}", *arguments.first(name == :strptime ? 2 : 1), **options) unless arguments.empty?
              Outside.noticed(CLOCK) if parts && (parts.keys & %i[year cwyear seconds]).empty?
              parsed
            end
          end
        end)
      end

      def watch_chance
        [Object, Kernel.singleton_class, Random.singleton_class].each do |owner|
          before(owner, %i[rand random_number bytes]) { noticed(CHANCE) unless Frame.current&.seeded }
          before(owner, %i[srand]) { |arguments| Frame.current&.seeded = !arguments.empty? }
        end
        always(Random.singleton_class, %i[urandom new_seed seed], CHANCE)
        before(Random.singleton_class, %i[new]) { |arguments| noticed(CHANCE) if arguments.empty? }
        before(Array, %i[shuffle shuffle! sample]) do |arguments|
          unless Frame.current&.seeded || (arguments.last.is_a?(Hash) && arguments.last[:random].is_a?(Random))
            noticed(CHANCE)
          end
        end
      end

      def watch_environment
        before(ENV.singleton_class, ENV.singleton_methods - %i[to_s]) do |arguments, name|
          next if Libraries.loading?

          Frame.current&.taint(:stateful) if ENV_CHANGES.include?(name)
          next noticed('reads the environment') unless ENV_LOOKUPS.include?(name) && arguments[0].is_a?(String)

          Code.announce("variable:#{arguments[0]}") unless arguments[0] == UNSET
        end
      end
    end
  end
end
