# frozen_string_literal: true

# In a compile, Facter tells of the machine that compiles, not of the node. We know a few of those facts.
module Facter
  extend Muster::Partial

  FACTS = {
    'kernel' => -> { Etc.uname[:sysname] },
    'kernelrelease' => -> { Etc.uname[:release] },
    'kernelversion' => -> { Etc.uname[:release][/\A\d+(\.\d+){0,2}/] },
    'hardwaremodel' => -> { Etc.uname[:machine] },
    'hostname' => -> { Etc.uname[:nodename][/[^.]*/] },
    'puppetversion' => -> { Puppet.version },
    'rubyversion' => -> { RUBY_VERSION }
  }.freeze

  def self.value(name)
    FACTS.fetch(name.to_s) do
      raise Muster::Failure::Unsupported, "Facter.value(#{name.inspect}), a fact of the compiling machine; a node's are in scope['facts']"
    end.call
  end
end
