# frozen_string_literal: true

class Puppet::Parser::Resource
  # One attribute of a resource, or one resource default.
  class Param
    extend Muster::Partial

    attr_accessor :name, :value, :add
    attr_writer :source, :file, :line

    def self.from_param(param, value) = param.dup.tap { |copy| copy.value = value }

    def initialize(name: nil, value: nil, source: nil, line: nil, file: nil, add: nil)
      raise Puppet::ResourceError, 'A parameter needs a name' unless name

      @name, @value, @source, @line, @file, @add = name.to_sym, value, source, line, file, add
    end

    def to_s = "#{name} => #{value}"

    %i[file line source].each do |detail|
      define_method(detail) do
        raise Muster::Failure::Unsupported, "#{Param}##{detail} of a declared attribute" if @origin

        instance_variable_get("@#{detail}")
      end
    end

    # The compiler's number for where the value was set, which holds for one request.
    def __from(origin)
      @origin = [Muster::Frame.current, origin]
      self
    end

    def __row(key) = [key.to_s, value, (@origin.last if @origin&.first.equal?(Muster::Frame.current))]
  end
end

module Muster
  # A hash of Params that the compiler has lent: a resource's attributes, or a scope's defaults for one type. What Ruby
  # changes in it is written back, and once the request is over it is frozen, since no later change could be.
  class Parameters
    attr_reader :table

    def self.param(name, value, origin) = Puppet::Parser::Resource::Param.new(name: name, value: value).__from(origin)

    def self.fetch(*question)
      Channel.ask(*question) do |rows|
        rows.to_h do |name, value, origin|
          [name.to_sym, param(name, Frame.current.changes.lend(LegacyFunctions.as_parameter(value)), origin)]
        end
      end
    end

    # The block gives the start of the question that writes it back.
    def initialize(table, &writing)
      @table = table
      @writing = writing
      @before = snapshot
      Frame.current.watched << self
    end

    def write_back
      changed = @table.reject { |name, param| same?(@before[name], param) }
      removed = @before.keys - @table.keys
      return if changed.empty? && removed.empty?

      rows = changed.map { |name, param| param.__row(name) }
      @before = snapshot
      Channel.ask(*@writing.call, rows, removed.map(&:to_s)) do
        changed.each_value { |param| Frame.current.changes.lend(param.value) }
      end
    end

    def close = @table.each_value(&:freeze).freeze

    private

    def snapshot = @table.transform_values { |param| param.value.is_a?(String) ? param.value.dup : param.value }

    # Changes inside an array or hash reach the compiler as those of any lent value do.
    def same?(before, param)
      unless param.is_a?(Puppet::Parser::Resource::Param)
        raise Puppet::Error, "A parameter must be a Puppet::Parser::Resource::Param, not a #{param.class}"
      end

      @before.key?(param.name) && (before.is_a?(String) ? before == param.value : before.equal?(param.value))
    end
  end
end
