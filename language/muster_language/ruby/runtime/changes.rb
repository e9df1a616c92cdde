# frozen_string_literal: true

module Muster
  # Notices what a call changes in place in the values that it was lent, and tells the compiler.
  # Both sides number the arrays and hashes alike: depth first, as lent.
  class Changes
    @kept = []

    # Those of the calls that kept state, and so may have kept what they were lent.
    def self.kept = @kept

    def initialize
      @containers = []
      @sums = []
      @roots = []
      @strings = []
      @results = -1
    end

    def lend(value, scope = nil, name = nil)
      if container?(value)
        @roots << @containers.size
        number(value)
      elsif name && value.is_a?(String)
        @strings << [scope, name, value, value.dup]
      end
      value
    end

    # A string is known by its place among the arguments, since it has no name.
    def lend_arguments(arguments) = arguments.each_with_index { |value, position| lend(value, nil, position) }

    # A string is known by its number among the strings that were results.
    def lend_result(value) = lend(value, nil, String === value ? [@results += 1] : nil)

    def report
      return if @strings.empty? && @roots.empty?

      strings = @strings.reject { |_, _, string, before| string == before }
      rows = @roots.all? { |root| @containers[root].hash == @sums[root] } ? [] : changed_rows
      return if rows.empty? && strings.empty?

      strings.each { |entry| entry[3] = entry[2].dup }
      Channel.ask('changes', rows, strings.map { |entry| entry.first(3) })
    end

    def keep
      return if @containers.empty?

      Changes.kept << self
      Channel.note('keeps_values')
    end

    # The containers that have changed since the last report.
    def unreported = @containers.each_index.reject { |position| @containers[position].hash == @sums[position] }

    # Takes in what was changed by way of other copies.
    def refresh(rows)
      rows.each do |position, content|
        @containers[position].replace(content)
        items(content).each { |item| lend(item) }
      end
      @sums = @containers.map(&:hash)
    end

    private

    def container?(value) = Array === value || (Hash === value && !(View === value))

    def items(container) = Array === container ? container : container.values

    def number(container)
      @containers << container
      @sums << container.hash
      items(container).each { |item| number(item) if container?(item) }
    end

    def changed_rows
      numbers = {}.compare_by_identity
      @containers.each_with_index { |container, position| numbers[container] ||= position }
      rows = []
      # The list grows as rows come upon new containers.
      @containers.each_with_index do |container, position|
        sum = container.hash
        rows << row(position, container, numbers) unless sum == @sums[position]
        @sums[position] = sum
      end
      rows
    end

    def row(position, container, numbers)
      links = []
      content = items(container).each_with_index.map do |item, index|
        next item unless container?(item)

        links << index
        numbers[item] ||= (@containers << item).size - 1
      end
      [position, Array === container ? nil : container.keys, content, links]
    end
  end
end
