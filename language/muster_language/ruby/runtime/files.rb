# frozen_string_literal: true

module Muster
  # Reports each file and folder that Ruby reads, and points the read at the code being compiled.
  module Files
    CONTENT = %i[read binread readlines foreach exist? exists? file? directory? size size? zero? empty?
                 readable?].freeze
    OPENING = %i[open new sysopen].freeze
    LISTING = %i[entries children each_child foreach empty? open new].freeze
    # A snapshot's digest covers none of these.
    UNKNOWABLE = %i[stat lstat mtime atime ctime birthtime ftype executable? writable? symlink? readlink owned? socket?
                    pipe? blockdev? chardev? identical? world_readable? world_writable? realpath realdirpath].freeze
    CHANGING = %i[write binwrite delete unlink rename chmod chown symlink link truncate utime mkfifo mkdir rmdir
                  copy_stream].freeze

    class << self
      def watch
        [IO, File, FileTest].each { |owner| redirect(owner, CONTENT & owner.singleton_methods(false), 'file') }
        redirect(Dir, LISTING, 'listing')
        redirect(Dir, %i[exist? exists?], 'file')
        watch_opening
        watch_patterns
        [File, FileTest].each do |owner|
          Outside.before(owner.singleton_class, UNKNOWABLE) do |given|
            untracked('examines', given)
          end
        end
        [IO, File, Dir].each do |owner|
          Outside.before(owner.singleton_class, CHANGING & owner.singleton_methods(false)) do |given|
            untracked('writes', given)
          end
        end
        Outside.before(Object, %i[test]) { |given| untracked('examines', given.drop(1)) }
        Outside.before(Dir.singleton_class, %i[pwd getwd home]) { Outside.noticed(Outside::MACHINE) }
        watch_entering
      end

      # What a relative path starts from: the code, until Ruby enters another folder.
      def working_folder = @entered || Code.root

      # Yields the folder's whole path. With `and_back`, it is the working folder only for that long.
      def enter(folder, and_back:)
        untracked('enters', [folder]) && Frame.current.taint(:tainted)
        outer = @entered
        @entered = off_server_folder(File.expand_path(folder, working_folder))
        result = yield @entered
        outer = @entered unless and_back
        result
      ensure
        @entered = outer
      end

      # Where to really read it.
      def read(kind, name)
        return name if Libraries.loading? || !(name.is_a?(String) || name.respond_to?(:to_path))
        return name.tap { Outside.noticed(Outside::PROGRAM) } if File.path(name).start_with?('|')

        path = Code.tree_path(off_server_folder(File.expand_path(name, working_folder)))
        Outside.noticed("reads #{path}, which is outside the code") if Code.look("#{kind}:#{path}") == 'outside'
        path.start_with?('/') ? name : Code.real_path(path)
      end

      def pattern(text, base)
        return text if Libraries.loading?

        fixed, wild = File.path(text).match(%r!\A((?:[^*?\[{/]*/)*)(.*)\z!m).captures
        folder = File.expand_path(fixed, base || working_folder)
        Code.look('root:') if off_server_folder(folder) != folder
        real = read(wild.include?('/') ? 'below' : 'listing', folder)
        Outside.noticed("searches #{text}") if wild.match?(%r!\.\.|[{,]/!)
        fixed.start_with?('/') ? File.join(real, wild) : text
      end

      private

      # The folder in which a Puppet Server would hold this environment stands for the code.
      def off_server_folder(path)
        return path unless path.include?('/environments/') && !"#{path}/".start_with?("#{Code.root}/")

        folder = File.join(Puppet[:environmentpath], Puppet[:environment])
        "#{path}/".start_with?("#{folder}/") ? Code.root + path.delete_prefix(folder) : path
      end

      def untracked(verb, given)
        Outside.noticed("#{verb} #{given.first}")
        !Libraries.loading?
      end

      def redirect(owner, names, kind)
        owner.singleton_class.prepend(Module.new do
          names.select { |name| owner.respond_to?(name) }.each do |name|
            define_method(name) { |path, *rest, &block| super(Files.read(kind, path), *rest, &block) }
            ruby2_keywords(name)
          end
        end)
      end

      def watch_opening
        redirect(File, OPENING, 'file')
        Outside.before(File.singleton_class, OPENING) do |given|
          mode = given[1].is_a?(Hash) ? given[1][:mode] : given[1]
          writes = mode.is_a?(Integer) ? mode != File::RDONLY : mode.to_s.match?(/\A[^:]*[wa+]/)
          untracked('writes', given) if writes
        end
        Outside.before(File, %i[stat mtime atime ctime]) { untracked('examines', ['an open file']) }
        [Object, Kernel.singleton_class].each do |owner|
          owner.define_method(:open) do |path, *rest, **options, &block|
            opener = path.to_s.start_with?('|') ? [:popen, path.to_s[1..]] : [:open, path]
            File.send(*opener, *rest, **options, &block)
          end
        end
        Object.send(:private, :open)
      end

      def watch_entering
        Dir.singleton_class.prepend(Module.new do
          def chdir(folder = home, &block)
            Files.enter(folder, and_back: !block.nil?) { |whole| super(whole, &block) }
          end
        end)
      end

      def watch_patterns
        Dir.singleton_class.prepend(Module.new do
          def glob(patterns, *rest, base: nil, **options, &block)
            base &&= Files.read('listing', base)
            # Given a base, Ruby would count that folder as a match of these two patterns.
            patterns = (Array(patterns) - ['']).map { |text| text == '**/' ? '**/*/' : text } unless base
            found = Array(patterns).map { |text| Files.pattern(text, base) }
            super(found, *rest, base: base || Files.working_folder, **options, &block)
          end

          def [](*patterns, **options) = glob(patterns.flatten, **options)
        end)
      end
    end
  end
end
