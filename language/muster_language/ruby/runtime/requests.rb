# frozen_string_literal: true

module Muster
  # What the compiler can ask for. Each answer is two lines: the outcome, then the account that fork.py describes.
  module Requests
    class << self
      def begin_compile(root, release)
        Code.begin_compile(root)
        Puppet.__become(release)
      end

      def answer(request)
        frame = request[0] == 'call_block' ? Frame.blocks.fetch(request[1]).first : Frame.new
        Frame.within(frame) do
          outcome = attempt(frame, request)
          State.check(frame)
          frame.changes.keep if frame.stateful? && outcome.start_with?('["done"')
          Libraries.quietly { srand } if frame.seeded
          [outcome, account(frame)]
        end
      end

      private

      def account(frame)
        parts = [frame.reads.keys, frame.purity, frame.stateful_files, Forks.take_offers]
        @last_account = [parts, JSON.generate(parts)] unless @last_account&.first == parts
        @last_account.last
      end

      def attempt(frame, request)
        outcome = outcome_of(frame, request)
        frame.report
        Wire.write(outcome).tap { frame.watched.each(&:close) unless request[0] == 'call_block' }
      rescue Exception => e # Even exit and running out of memory must cost no more than this compile.
        Wire.write(Failure.outcome(frame.refusal || e))
      end

      def outcome_of(frame, request)
        return ['done', send(*request)] unless request[0] == 'call' && context?(request[3].last)

        frame.backend = true
        catch(:no_such_key) { return ['done', send(*request)] }
        ['not_found']
      end

      def context?(value) = !Puppet::Pops.autoload?(:Lookup) && Puppet::Pops::Lookup::Context === value

      def render(...) = Template.render(...)

      def check_template(_digest, path) = Template.compile(path, []) && nil

      def describe_function(path) = Functions.load(path).describe

      def call(...) = Functions.call(...)

      def batch(...) = Batch.run(...)

      def call_legacy(...) = LegacyFunctions.call(...)

      def call_block(number, arguments) = Frame.blocks.fetch(number).last.call(*arguments)

      def lookup_defaults(type)
        Puppet::Parser::Scope.__caller.lookupdefaults(type).map { |name, param| param.__row(name) }
      end

      def later_changes = Changes.kept.map(&:unreported)

      def describe_type(path, name) = ResourceTypes.describe(path, name)

      def parse_title(path, name, title) = ResourceTypes.parse_title(path, name, title)

      def describe_data_type(path)
        Code.load(path, wrapped: true).definitions[:data_type] or
          raise Puppet::Error, "#{path} must call Puppet::DataTypes.create_type"
      end

      def preload(kind, *details)
        case kind
        when 'library' then require(*details)
        when 'file' then Code.load(details[0], wrapped: details[1])
        when 'template' then Template.find(*details)
        end
        nil
      end
    end
  end
end
