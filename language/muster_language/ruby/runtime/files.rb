# frozen_string_literal: true

module Muster
  # Reports each file and folder that Ruby reads, and points the read at the code being compiled.
  #
  # The compiler digests what is read, within the code or outside it. Where no digest would cover the read, the call
  # counts as one that consults the machine. That is the default: every method of File that takes a path and is not
  # known to be harmless counts so.
  module Files
    CONTENT = %i[read binread readlines foreach size size? zero? empty? readable?].freeze
    PRESENCE = %i[exist? exists? file? directory?].freeze
    TEXTUAL = %i[basename dirname extname join split path expand_path absolute_path absolute_path? fnmatch
                 fnmatch?].freeze
    BRACES = /(?<group>\{(?:\\.|[^\\{}]|\g<group>)*\})/m
    LIVE = %r{\A/(?:proc|sys)/}
    OPENING = %i[open new sysopen].freeze
    LISTING = %i[entries children each_child foreach empty? open new].freeze
    CHANGING = %i[write binwrite delete unlink rename chmod lchmod chown lchown symlink link truncate utime lutime
                  mkfifo mkdir rmdir copy_stream].freeze

    class << self
      def watch
        [File, FileTest].each do |owner|
          others = owner.singleton_methods(false) - CONTENT - PRESENCE - TEXTUAL - OPENING - CHANGING
          Outside.before(owner.singleton_class, others) { |given| examines(given) }
          redirect(owner, PRESENCE, 'entry')
        end
        [IO, File, FileTest].each { |owner| redirect(owner, CONTENT & owner.singleton_methods(false), 'file') }
        redirect(Dir, LISTING, 'listing')
        redirect(Dir, %i[exist? exists?], 'entry')
        watch_opening
        watch_patterns
        [IO, File, Dir].each do |owner|
          Outside.before(owner.singleton_class, CHANGING & owner.singleton_methods(false)) { |given| writes(given) }
        end
        Outside.before(File::Stat.singleton_class, %i[new]) { |given| examines(given) }
        Outside.before(Object, %i[test]) { |given| examines(given.drop(1)) }
        Outside.before(Dir.singleton_class, %i[pwd getwd home]) { Outside.noticed(Outside::MACHINE) }
        watch_entering
      end

      # What a relative path starts from: the code, until Ruby enters another folder.
      def working_folder = @entered || Code.root

      # Yields the folder's whole path. With `and_back`, it is the working folder only for that long.
      def enter(folder, and_back:)
        unless Libraries.loading?
          Outside.depends(Outside.at_its_place("enters #{folder}"))
          Frame.current.taint(:stateful)
        end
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
        Code.announce("#{kind}:#{path}")
        return Code.real_path(path) unless path.start_with?('/')

        # After a link, two dots lead elsewhere than the text says.
        Outside.noticed("reads #{path}") if path.match?(LIVE) || File.path(name).include?('..')
        File.path(name).start_with?('/') ? name : path
      end

      def pattern(text, base)
        return text if Libraries.loading?

        fixed, wild = text.match(%r!\A((?:[^*?\[\\/]*/)*)(.*)\z!m).captures
        folder = File.expand_path(fixed, base || working_folder)
        Code.look('root:') if off_server_folder(folder) != folder
        deep = wild.include?('/')
        outside = Code.tree_path(off_server_folder(folder)).start_with?('/')
        real = read(deep && !outside ? 'below' : 'listing', folder)
        Outside.noticed("searches #{text}") if (deep && outside) || wild.include?('..')
        fixed.start_with?('/') ? File.join(real, wild) : text
      end

      # A pattern for each choice in its braces, in Ruby's order.
      def without_braces(text)
        braces = /\A(?<before>(?:\\.|[^\\{])*)#{BRACES}/m.match(text) or return [text]
        choices = "#{braces[:group][1...-1]},".scan(/(?<choice>(?:\\.|[^\\{,]|#{BRACES})*),/m)
        choices.flat_map { |choice, _| without_braces(braces[:before] + choice + braces.post_match) }
      end

      def writes(given)
        Outside.depends(Outside.at_its_place("writes #{given.first}")) unless Libraries.loading?
      end

      def redirect(owner, names, kind)
        owner.singleton_class.prepend(Module.new do
          names.select { |name| owner.respond_to?(name) }.each do |name|
            define_method(name) { |path, *rest, &block| super(Files.read(kind, path), *rest, &block) }
            ruby2_keywords(name)
          end
        end)
      end

      private

      # The folder in which a Puppet Server would hold this environment stands for the code.
      def off_server_folder(path)
        return path unless path.include?('/environments/') && !"#{path}/".start_with?("#{Code.root}/")

        folder = File.join(Puppet[:environmentpath], Puppet[:environment])
        "#{path}/".start_with?("#{folder}/") ? Code.root + path.delete_prefix(folder) : path
      end

      def examines(given) = Outside.noticed("examines #{given.first}")

      def watch_opening
        redirect(File, %i[open new], 'file')
        redirect(IO, %i[sysopen], 'file')
        { File => %i[open new], IO => %i[sysopen] }.each do |owner, names|
          Outside.before(owner.singleton_class, names) do |given|
            mode = given[1].is_a?(Hash) ? given[1][:mode] : given[1]
            writes(given) if mode.is_a?(Integer) ? mode != File::RDONLY : mode.to_s.match?(/\A[^:]*[wa+]/)
          end
        end
        Outside.before(File, %i[stat lstat mtime atime ctime birthtime]) { examines(['an open file']) }
        Outside.before(IO, %i[reopen]) { |given| examines(given) }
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
            found = Array(patterns).flat_map { |text| Files.without_braces(File.path(text)) }
            found.map! { |text| Files.pattern(text, base) }
            super(found, *rest, base: base || Files.working_folder, **options, &block)
          end

          def [](*patterns, **options) = glob(patterns.flatten, **options)
        end)
      end
    end
  end
end
