# frozen_string_literal: true

module Muster
  # One request under way: the code that it has used, the values that it was lent and how pure it has been.
  class Frame
    # pure: the compiler may remember the outcome. impure: it may not. stateful: something was kept that any later call
    # may find.
    PURITIES = %i[pure impure stateful].freeze

    @stack = []
    @blocks = []

    class << self
      attr_reader :stack, :blocks
      # The compiler's number for the scope that the next request comes from. The top scope's is 0.
      attr_accessor :next_scope

      def current = @stack.last

      def within(frame)
        @stack.push(frame)
        yield
      ensure
        @stack.pop
      end
    end

    attr_reader :request, :scope, :changes, :reads, :units, :purity, :reasons, :variables
    # The proxies that it has used, the lent tables that need writing back, and those that are still current.
    attr_reader :proxies, :watched, :fetched
    attr_accessor :seeded, :given_block, :refusal, :settings, :overrides
    attr_writer :backend

    def initialize
      @request = Wire.request_of_handles
      @scope = Frame.next_scope
      @changes = Changes.new
      @reads = {}
      @reasons = {}
      @units = {}.compare_by_identity
      @variables = Hash.new { |all, scope| all[scope] = {} }
      @proxies = {}.compare_by_identity
      @watched = []
      @fetched = {}
      @purity = :pure
    end

    def taint(purity)
      Code.keep_from_parent
      @purity = purity if PURITIES.index(purity) > PURITIES.index(@purity)
    end

    # The files that it has used and that have kept something of their own.
    def stateful_files = @units.each_key.select(&:stateful).map(&:path)

    def stateful? = @purity == :stateful || @units.each_key.any?(&:stateful)

    # Tells the compiler at once, since the calls that this one makes must not be answered from its memory.
    def keep_state
      Channel.note('keeps_state') unless @keeps_state
      @keeps_state = true
      taint(:stateful)
    end

    def lend_variable(scope, name, value)
      @variables[scope][name] = value
      @changes.lend(value, scope, name)
    end

    # Tells the compiler all that has been changed so far.
    def report
      raise @refusal if @refusal

      @changes.report
      @watched.each(&:write_back)
      @proxies.each_key(&:__check)
    end

    # A question that runs the compiler's code, which must see what we have changed, and may change it too.
    def run(*question, &block)
      report
      Channel.ask(*question, &block)
    ensure
      @fetched.clear
    end

    def call_function(scope, name, arguments, block)
      passed = block && (block.equal?(@given_block) ? ['given'] : offer(block))
      result_of('call', scope, name.to_s, arguments, passed)
    end

    # A function or lambda may give a value that a variable holds.
    def result_of(*question) = run(*question) { |value| @changes.lend_result(value) }

    # Whether the request is for a Hiera backend, and so catches :no_such_key.
    def backend? = @backend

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
