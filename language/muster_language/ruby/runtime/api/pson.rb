# frozen_string_literal: true

# PSON is JSON that also takes bytes that are not UTF-8. Puppet 8 does not have it.
module PSON
  extend Muster::Partial

  ParserError = JSON::ParserError
  PSONError = JSON::JSONError

  class << self
    def parse(text, *)
      value = JSON.parse(text.respond_to?(:read) ? text.read : text)
      value.is_a?(Hash) || value.is_a?(Array) ? value : raise(ParserError, 'PSON must be an array or a hash')
    end
    alias load parse

    def generate(value, *) = JSON.generate(value)
    alias dump generate

    def pretty_generate(value, *) = JSON.pretty_generate(value)
  end
end

class Object
  def to_pson(*) = to_json
end
