# frozen_string_literal: true

# A report and its parts, as objects with Puppet's names and methods.

module Muster
  # An object that is made from a hash of Puppet's report format, and gives that hash back.
  class ReportPart
    class << self
      attr_reader :fields

      def has(*names)
        @fields = names
        attr_accessor(*names)
      end

      def from_data_hash(data) = allocate.tap { |part| part.initialize_from_hash(data) }
    end

    def initialize_from_hash(data)
      self.class.fields.each { |name| instance_variable_set("@#{name}", data[name.to_s]) }
      @time = Time.iso8601(@time) if self.class.fields.include?(:time)
    end

    def to_data_hash
      self.class.fields.to_h { |name| [name.to_s, ReportPart.plain(instance_variable_get("@#{name}"))] }
    end

    def to_json(...) = to_data_hash.to_json(...)

    def encode_with(coder) = coder.represent_map("!ruby/object:#{self.class.name}", to_data_hash)

    def inspect = "#<#{self.class.name}>"

    def self.plain(value)
      case value
      when ReportPart then value.to_data_hash
      when Hash then value.transform_values { |each| plain(each) }
      when Array, Set then value.map { |each| plain(each) }
      when Time then value.iso8601(9)
      when Symbol then value.to_s
      else value
      end
    end
  end

  module Tagged
    def tagged?(*names) = names.flatten.any? { |name| tags.include?(name.to_s.downcase) }
  end
end

module Puppet
  module Util
    class TagSet < Set
      def join(*arguments) = to_a.join(*arguments)
    end

    class Log < Muster::ReportPart
      include Muster::Tagged
      has :level, :message, :source, :tags, :time, :file, :line

      def self.levels = LOG_LEVELS.dup

      def self.newmessage(log) = Puppet.public_send(log.level, "#{log.source}: #{log.message}")

      def initialize_from_hash(data)
        super
        @level = @level.to_sym
        @tags = TagSet.new(@tags)
      end

      def to_hash = to_data_hash

      def to_s = message

      def to_report = "#{time} #{source} (#{level}): #{message}"
    end

    class Metric < Muster::ReportPart
      has :name, :label, :values

      def self.labelize(name) = name.to_s.capitalize.tr('_', ' ')

      def [](name) = @values.assoc(name)&.last || 0

      # Each is a name, a label and a number.
      def values = @values.sort_by { |_name, label, _number| label }
    end
  end

  Log = Util::Log

  class Resource
    class Status < Muster::ReportPart
      include Muster::Tagged
      STATES = %i[skipped failed failed_to_restart restarted changed out_of_sync scheduled corrective_change].freeze
      has :title, :file, :line, :resource, :resource_type, :provider_used, :containment_path, :evaluation_time, :tags,
          :time, :failed, :failed_to_restart, :changed, :out_of_sync, :skipped, :change_count, :out_of_sync_count,
          :events, :corrective_change

      def initialize_from_hash(data)
        super
        @tags = Util::TagSet.new(@tags)
        @events = @events.map { |event| Transaction::Event.from_data_hash(event) }
      end

      def restarted = events.any? { |event| event.name == :restarted && event.status == 'success' }

      def scheduled = false

      def source_description = "/#{containment_path.join('/')}"

      STATES.each { |state| alias_method "#{state}?", state }
    end
  end

  class Transaction
    class Event < Muster::ReportPart
      has :audited, :property, :previous_value, :desired_value, :historical_value, :message, :name, :status, :time,
          :redacted, :corrective_change

      def initialize_from_hash(data)
        super
        @name = @name.to_sym
      end

      def to_s = message
    end

    class Report < Muster::ReportPart
      has :host, :time, :configuration_version, :transaction_uuid, :report_format, :puppet_version, :status,
          :transaction_completed, :noop, :noop_pending, :environment, :logs, :metrics, :resource_statuses,
          :corrective_change, :code_id, :cached_catalog_status
      # Puppet's format lets a report leave these out, and ours do.
      attr_accessor :server_used, :catalog_uuid, :job_id, :initial_environment
      alias master_used server_used
      alias name host

      def initialize_from_hash(data)
        super
        @logs = @logs.map { |log| Util::Log.from_data_hash(log) }
        @metrics = @metrics.transform_values { |metric| Util::Metric.from_data_hash(metric) }
        @resource_statuses = @resource_statuses.transform_values { |each| Resource::Status.from_data_hash(each) }
      end

      # Older formats have it, and processors still ask.
      def kind = 'apply'

      def raw_summary
        numbers = @metrics.transform_values { |metric| metric.values.to_h { |name, _label, number| [name, number] } }
        {
          'version' => { 'config' => @configuration_version, 'puppet' => Puppet.version },
          'application' => { 'run_mode' => 'server', 'initial_environment' => nil, 'converged_environment' => @environment },
          **numbers,
          'time' => { **numbers.fetch('time', {}), 'last_run' => Time.now.to_i }
        }
      end

      def summary
        raw_summary.sort.map do |section, values|
          rows = values.reject { |_name, value| value == 0 }.sort_by { |name, value| [name == 'total' ? 1 : 0, value.to_s] }
          lines = rows.map do |name, value|
            shown = value.is_a?(Float) ? format('%.2f', value) : value
            "#{"#{Util::Metric.labelize(name)}:".rjust(15).prepend('   ')} #{shown}\n"
          end
          "#{Util::Metric.labelize(section)}:\n#{lines.join}"
        end.join
      end

      # As `--detailed-exitcodes` gives it, or -1 if no catalog was applied.
      def exit_status
        return -1 if @metrics.empty?

        changed = @metrics['changes']['total'].positive?
        failed = (@metrics['resources']['failed'] + @metrics['resources']['failed_to_restart']).positive?
        (changed ? 2 : 0) + (failed ? 4 : 0)
      end
    end
  end
end
