# frozen_string_literal: true

module Muster
  ITEM_LIMIT = 1_000_000

  # Values as JSON. What JSON lacks is written {MARK => [kind, ...]}.
  module Wire
    INTEGERS = (-2**63...2**63)
    BIT_LIMIT = 8192
    DEPTH_LIMIT = 250
    PARSING = { max_nesting: false }.freeze
    GENERATING = { max_nesting: false }.freeze

    @requests = 0

    class << self
      # The request that the handles in the last message belong to.
      attr_reader :request_of_handles

      def read(line)
        message = JSON::Parser.new(line, **PARSING).parse
        @request_of_handles = %w[= ! call_block].include?(message[0]) ? Frame.current.request : (@requests += 1)
        line.include?(MARK) ? revive(message) : message
      end

      def write(message) = (@generator ||= JSON::State.new(GENERATING)).generate(plain(message, 0))

      # Objects that the compiler knows by number. They last as long as the compile.
      def objects = @objects ||= []

      def too_many(count)
        raise Failure::Limit, "An array or hash from Ruby must have fewer than 1,000,000 items, not #{count}"
      end

      # Any object's text, as valid UTF-8.
      def readable(value)
        text = String.new(value.to_s.then { |own| own.is_a?(String) ? own : "#{value}" })
        text.force_encoding(Encoding::UTF_8) if text.encoding == Encoding::BINARY
        text.encode(Encoding::UTF_8, invalid: :replace, undef: :replace).scrub
      end

      private

      def revive(data)
        case data
        when Array then data.map! { |item| revive(item) }
        when Hash then data.key?(MARK) ? value(*revive(data[MARK])) : data.transform_values! { |item| revive(item) }
        else data
        end
      end

      def value(kind, first, *rest)
        case kind
        when 'facts' then Facts.new(first)
        when 'hash' then first.to_h
        when 'symbol' then first.to_sym
        when 'regexp' then Regexp.new(first)
        when 'bytes' then [first].pack('H*')
        when 'integer' then Integer(first)
        when 'ruby' then objects.fetch(first)
        when 'sensitive' then Puppet::Pops::Types::PSensitiveType::Sensitive.new(first)
        when 'context' then Puppet::Pops::Lookup::Context.new(first, *rest)
        when 'type', 'resource', 'class' then Types.revive(kind, first, *rest)
        else RichValues.revive(kind, first, *rest)
        end
      end

      def plain(value, depth)
        case value
        when String then text(value)
        when nil, true, false then value
        when Integer then INTEGERS.cover?(value) ? value : large(value)
        when Array then within_limits(value, depth).map { |item| plain(item, depth + 1) }
        when Hash then table(within_limits(value, depth), depth + 1)
        when Float then value.finite? ? value : { MARK => ['float', value.to_s] }
        when :undef then nil
        else { MARK => plain(parts(value), depth + 1) }
        end
      end

      def large(integer)
        return { MARK => ['integer', integer.to_s] } if integer.bit_length <= BIT_LIMIT

        raise Failure::Limit, "An integer from Ruby must have at most #{BIT_LIMIT} bits"
      end

      def within_limits(container, depth)
        too_many(container.size) if container.size >= ITEM_LIMIT
        raise Failure::Limit, "Ruby made a value nested more than #{DEPTH_LIMIT} deep" if depth > DEPTH_LIMIT

        container
      end

      def text(string)
        encoding = string.encoding
        return { MARK => ['bytes', string.unpack1('H*')] } if encoding == Encoding::BINARY || !string.valid_encoding?
        return string if string.instance_of?(String) && (encoding == Encoding::UTF_8 || string.ascii_only?)

        String.new(string).encode(Encoding::UTF_8)
      end

      def table(hash, depth)
        copy = {}
        hash.each_pair do |key, item|
          return { MARK => ['hash', plain(hash.to_a, depth)] } unless key.is_a?(String) && text(key).equal?(key)

          copy[key] = plain(item, depth)
        end
        copy
      end

      def parts(value)
        raise Puppet::Error, 'Ruby gave the compiler a BasicObject' unless Kernel === value
        return ['symbol', readable(value)] if value.is_a?(Symbol)
        return ['regexp', (value.options & 7).zero? ? value.source : value.to_s] if value.is_a?(Regexp)
        return value.__parts if value.respond_to?(:__parts)
        return ['uri', value.to_s] if !Object.autoload?(:URI) && value.is_a?(URI::Generic)

        Frame.current.taint(:impure)
        number = objects.index { |known| known.equal?(value) } || ((objects << value).size - 1)
        ['ruby', number, value.class.name.to_s, readable(value)]
      end
    end
  end
end
