# frozen_string_literal: true

module Muster
  # Watches modules reopen Puppet's classes. Our compiler is not made of them, so a change that would steer Puppet's
  # is refused. A method under a new name is only a helper, and stays until the compile ends.
  module Patches
    # A name that ends in a dot stands for a module's own methods.
    COMPILER = /\APuppet(?:\.\z|::(?:Pops|Parser|Resource|Node|Graph|Settings|Util::Package|Functions::\w*Function)\b)/
    # Functions of the 3.x API keep their helpers here.
    HELPERS = /\APuppet::Parser::Functions(?:\z|::)/
    NAME = Module.instance_method(:name)

    # What Ruby calls when a class or an object gains a method or a module.
    module Hooks
      private

      %i[method_added method_removed method_undefined].each do |hook|
        define_method(hook) { |method| Patches.changed(self, method) }
      end

      def singleton_method_added(method) = Patches.check("#{NAME.bind_call(self)}.", method)

      def append_features(owner) = super.tap { Patches.mixed(self) { |method| Patches.changed(owner, method) } }

      def prepend_features(owner) = super.tap { Patches.mixed(self) { |method| Patches.changed(owner, method) } }

      def extend_object(object) = super.tap { Patches.mixed(self) { |method| Patches.extended_by(object, method) } }
    end

    class << self
      def watch = Module.prepend(Hooks)

      # No `rescue` makes the request succeed after this, since the change has been made in Ruby already.
      def refuse(subject)
        Frame.current.taint(:stateful)
        error = Frame.current.refusal = Failure::Refused.new(subject)
        raise error
      end

      def puppets?(owner, method)
        names = PuppetNames.of(owner) or return true
        return true if owner == 'Puppet::Parser::Scope' && method.start_with?('function_', 'real_function_')

        names.include?(method) || Object.method_defined?(method) || method == :initialize
      end

      def changed(owner, method)
        return Proxy.owning(owner)&.__gained(method) if owner.singleton_class? && owner < Proxy

        State.patched(owner)
        check(owner.singleton_class? ? "#{owner.inspect[/\A#<Class:(.*)>\z/, 1]}." : NAME.bind_call(owner), method)
      end

      def extended_by(object, method)
        case object
        when Proxy then object.__gained(method)
        when Module then check("#{NAME.bind_call(object)}.", method)
        end
      end

      def mixed(mixin, &block)
        return if Libraries.loading?

        (mixin.instance_methods + mixin.private_instance_methods).each(&block)
      end

      def check(owner, method)
        return unless COMPILER.match?(owner) && !HELPERS.match?(owner) && by_a_module?

        refuse("#{owner}#{'#' unless owner.end_with?('.')}#{method}") if puppets?(owner, method)
        Frame.current.taint(:stateful)
      end

      private

      # The first caller outside this file made the change. Ruby's own methods carry the path of theirs.
      def by_a_module?
        paths = caller_locations.map(&:path).compact.grep_v(/\A<internal:/)
        !paths.find { |path| path != __FILE__ }.start_with?(Requires::HOME)
      end
    end
  end
end
