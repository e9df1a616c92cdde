# The little of Puppet that popular facts use. It spares them loading the library, which takes over a second.
module Muster
  module PuppetForFacts
    FEATURES = %w[puppet puppet/type puppet/type/package puppet/type/service puppet/util/package].freeze
    SETTINGS = %w[vardir certname environment noop environmentpath server].freeze
    SERVED = Regexp.union(
      /Puppet::Type\.type\(:(package|service)\)\.new(package|service)\(/,
      /Puppet::Util::Package\.versioncmp/,
      /Puppet\[:(#{SETTINGS.join('|')})\]/,
      /require ['"](#{FEATURES.join('|')})['"]/
    )

    def self.enough_for?(source)
      !source.scrub.gsub(/^\s*#.*/, '').gsub(SERVED, '').match?(%r{\bPuppet(::|\.[a-z]|\[)|require ['"]puppet['"/]})
    end

    def self.install(settings, providers)
      FEATURES.each { |feature| $LOADED_FEATURES << "#{feature}.rb" }
      puppet = Object.const_set(:Puppet, Module.new)
      puppet.define_singleton_method(:[]) { |name| settings[name.to_s] }
      puppet.const_set(:Util, Module.new).const_set(:Package, Versions)
      puppet.const_set(:Type, Module.new).define_singleton_method(:type) do |name|
        Object.new.tap { |type| type.define_singleton_method("new#{name}") { |*| { provider: providers[name.to_s] } } }
      end
    end

    module Versions
      def self.versioncmp(left, right)
        parts = [left, right].map { |version| version.scan(/[-.]|\d+|[^-.\d]+/) }
        first, second = parts[0].zip(parts[1]).find { |a, b| b && !a.casecmp?(b) }
        return left <=> right unless first

        ranks = [first, second].map { |part| %w[- .].index(part) || 2 }
        return ranks[0] <=> ranks[1] if ranks.min < 2

        numeric = [first, second].all?(/\A[1-9]\d*\z/)
        numeric ? first.to_i <=> second.to_i : first.upcase <=> second.upcase
      end
    end
  end
end
