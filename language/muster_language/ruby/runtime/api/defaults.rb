# frozen_string_literal: true

module Muster
  # A scope's @defaults: for each type, the resource defaults that the scope itself has set.
  class Defaults
    extend Partial

    def initialize(scope)
      @scope = scope
    end

    def [](type)
      Frame.current.fetched[[:defaults, @scope, type]] ||= begin
        table = Parameters.fetch('own_defaults', @scope.__which, type.to_s)
        Parameters.new(table) { ['set_defaults', @scope.__which, type.to_s] }.table
      end
    end

    def []=(type, table)
      self[type].replace(table)
    end

    def include?(type) = !self[type].empty?
    alias key? include?
  end
end
