# frozen_string_literal: true

# Serves one compiler: renders templates, calls functions and describes resource types until its pipes close.
# forks.rb says how compiles are kept apart, and channel.rb how the two sides talk.

require 'English'
require 'json'

module Muster
  INPUT, OUTPUT, LIFELINE, MEMORY = ARGV.shift(4).map { |number| Integer(number) }
  MARK = ARGV.shift

  autoload :PuppetNames, "#{__dir__}/puppet_names"
  autoload :Batch, "#{__dir__}/batch"

  begin
    %w[channel forks wire frame changes failure facts code requires libraries state proxy patches outside files
       template requests api/puppet api/settings api/util api/scope api/template_wrapper api/functions
       api/legacy_functions api/defaults api/loader api/values].each do |name|
      require "#{__dir__}/#{name}"
    end
    Channel.open(INPUT, OUTPUT)
    Failure.guard(LIFELINE, MEMORY)
    Libraries.offer
    Files.watch
    Outside.watch
    State.watch
    Patches.watch
    Forks.serve
  rescue ScriptError, StandardError => e
    text = "Ruby #{RUBY_VERSION} cannot go on (muster needs 3.0 or later): #{e.message} at #{e.backtrace.first}"
    IO.for_fd(OUTPUT).syswrite("#{JSON.generate(['failed', text, nil, 0])}\n[[],\"stateful\",[],[]]\n")
  end
end
