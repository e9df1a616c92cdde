# frozen_string_literal: true

# Data types that a module declares in Ruby. Their values live in the compiler, so a type can have attributes only.
module Puppet::DataTypes
  extend Muster::Partial

  # What the block of create_type can say.
  class Words
    extend Muster::Partial

    def interface(text) = @interface = text
  end

  def self.create_type(name, &body)
    interface = Words.new.tap { |words| words.instance_eval(&body) }.instance_variable_get(:@interface)
    raise ArgumentError, "The data type #{name} needs an interface" unless interface

    Muster::Code.loading.definitions[:data_type] = [name.to_s, interface]
  end
end
