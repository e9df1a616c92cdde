# frozen_string_literal: true

module Muster
  # One request under way: the code that it has used, the values that it was lent and how pure it has been.
  class Frame
    # pure: the compiler may remember the outcome. impure: it may not. function, compile: something was kept for later
    # calls, of this function or of any. spoiled: something was kept that outlives the compile.
    PURITIES = %i[pure impure function compile spoiled].freeze

    @stack = []
    @blocks = []

    class << self
      attr_reader :stack, :blocks

      def current = @stack.last

      def within(frame)
        @stack.push(frame)
        yield
      ensure
        @stack.pop
      end
    end

    attr_reader :request, :changes, :reads, :units, :purity, :reasons, :variables
    attr_accessor :seeded, :given_block

    def initialize
      @request = Wire.request_of_handles
      @changes = Changes.new
      @reads = {}
      @reasons = {}
      @units = {}.compare_by_identity
      @variables = { false => {}, true => {} }
      @purity = :pure
    end

    def taint(purity)
      @purity = purity if PURITIES.index(purity) > PURITIES.index(@purity)
    end

    def lend_variable(top, name, value)
      @variables[top][name] = value
      @changes.lend(value, top, name)
    end

    # A question that runs the compiler's code, which must see what we have changed so far.
    def run(*question)
      @changes.report
      Channel.ask(*question)
    end

    def call_function(top, name, arguments, block)
      run('call', top, name.to_s, arguments, block && (block.equal?(@given_block) ? ['given'] : offer(block)))
    end

    # The least and most arguments that a block takes, and its number of parameters.
    def self.shape(block)
      return block.shape if block.respond_to?(:shape)

      kinds = block.parameters.map(&:first) - [:block]
      arity = block.arity
      [arity.negative? ? -arity - 1 : arity, kinds.include?(:rest) ? nil : kinds.size, kinds.size]
    end

    private

    def offer(block)
      taint(:impure)
      [(Frame.blocks << [self, block]).size - 1, *Frame.shape(block)]
    end
  end
end
