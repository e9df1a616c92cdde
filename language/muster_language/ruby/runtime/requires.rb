# frozen_string_literal: true

module Muster
  # Decides what `require` means: our Puppet API, a module's file, or a library. Never Puppet's own library.
  module Requires
    HOME = "#{__dir__}/"
    LIBRARY_FOLDERS = $LOAD_PATH.map { |folder| "#{folder}/" }.freeze
    PUPPET = %r{\A(?:puppet|puppet_x|puppet_pal|facter|hiera|hiera_puppet|semantic_puppet)(?:/|\z)}
    # Requiring these does nothing. What our API lacks of them fails by name when it is used.
    OFFERED = %r{\A(?:puppet|puppet_x|facter|semantic_puppet|puppet/(?:
      (?:parser|pops|parameter|property|resource|resource_api|file_serving|file_system|util|indirector|network|http|
         ssl|node|external|type/file)(?:/.+)?|
      functions|datatypes|error|errors|type|provider|module|version|settings|coercion|
      provider/(?:parsedfile|package|exec)
    ))\z}x

    class << self
      def require(feature, &original)
        return original.call.tap { |new| Forks.offer('library', feature) if new } if feature.start_with?(HOME)

        name = feature.delete_suffix('.rb')
        return require_file(name, &original) if name.start_with?('/', './', '../')
        return require_puppet(name) if name.match?(PUPPET)
        return original.call if Libraries.loading?
        return Libraries.load_part(feature, &original) if library?(feature)

        Code.feature(name) || from_added_folder(name) ? true : Libraries.load_gem(feature, &original)
      end

      def missing(name) = LoadError.new("cannot load such file -- #{name}")

      private

      def library?(feature)
        return true if %w[thread enumerator fiber rational complex].include?(feature)

        path = $LOAD_PATH.resolve_feature_path(feature)&.last
        path&.start_with?(*LIBRARY_FOLDERS)
      rescue LoadError
        false
      end

      def require_puppet(name)
        return true if !Libraries.loading? && name.include?('/') && Code.feature(name)
        return false if name.match?(OFFERED)
        return false if name.match?(%r{\Apuppet/type/\w+\z}) && Puppet::Type.type(File.basename(name))

        raise LoadError, "cannot load such file -- #{name}: it is in no module, nor in muster's Puppet API for Ruby"
      end

      def require_file(name, &original)
        folder = LIBRARY_FOLDERS.select { |each| name.start_with?(each) }.max_by(&:size)
        return require_puppet(name.delete_prefix(folder)) if folder && name.delete_prefix(folder).match?(PUPPET)
        return Libraries.load(name, &original) if folder || Libraries.loading? || Libraries.in_gem?(name)

        path = Code.tree_path("#{name}.rb")
        case Code.settle("file:#{path}")
        when nil, 'folder' then raise missing(name)
        when 'outside'
          Outside.depends("it loads #{path}, which is outside the code")
          Frame.current.taint(:stateful)
          Libraries.load(name, &original)
        else Code.load(path) && true
        end
      end

      # Modules often add a folder of their own to the load path.
      def from_added_folder(name)
        $LOAD_PATH.each do |folder|
          next if LIBRARY_FOLDERS.include?("#{folder}/") || Libraries.in_gem?(folder.to_s)

          path = Code.tree_path(File.join(folder, "#{name}.rb"))
          return Code.load(path) unless [nil, 'folder', 'outside'].include?(Code.settle("file:#{path}"))
        end
        nil
      end
    end
  end
end

# On Object, so that these stay in front of what RubyGems later puts in Kernel.
class Object
  private

  def require(feature) = Muster::Requires.require(File.path(feature)) { super(feature) }

  def require_relative(feature)
    from = caller_locations(1, 1).first
    require(File.expand_path(feature, File.dirname(from.absolute_path || from.path)))
  end

  def load(file, *) = Muster::Libraries.loading? ? super : require(file)
end

def Kernel.require(feature) = Object.new.send(:require, feature)
