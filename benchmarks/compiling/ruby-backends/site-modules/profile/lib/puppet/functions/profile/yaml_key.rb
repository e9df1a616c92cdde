# frozen_string_literal: true

require 'yaml'

# A Hiera backend that finds one key in a YAML file, as those that decrypt or fetch their values do.
Puppet::Functions.create_function(:'profile::yaml_key') do
  dispatch :find do
    param 'String[1]', :key
    param 'Struct[{path => String[1]}]', :options
    param 'Puppet::LookupContext', :context
  end

  def find(key, options, context)
    return context.cached_value(key) if context.cache_has_key(key)

    table = context.cached_file_data(options['path']) { |text| YAML.safe_load(text, aliases: true) || {} }
    context.not_found unless table.key?(key)
    context.cache(key, context.interpolate(table[key]))
  end
end
