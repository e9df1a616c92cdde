# frozen_string_literal: true

module Muster
  # Compiles and renders ERB. Each template becomes a class, so that the methods that it defines stay its own.
  module Template
    LIMIT = 2000
    FACT = ' __fact(:%s)'

    # A template's own ERB.new(text).result(binding) names variables that the outer one does not.
    module Nested
      def result(binding = nil)
        return super() unless binding

        owner = binding.receiver
        src.scan(/@[a-zA-Z_]\w*/) { |name| owner.__fact(name) } if owner.is_a?(Puppet::Parser::TemplateWrapper)
        super
      end
    end

    # `root` is the folder of the code, for a template that asks where its own file is.
    Compiled = Struct.new(:type, :eager, :sees_everything, :root) do
      def moved? = root && root != Code.root
    end

    @compiled = {}

    class << self
      def render(digest, path, variables, facts)
        key = key_of(digest, facts.keys)
        compiled = find(digest, path, facts.keys)
        Code.look('root:') if compiled.root
        template = compiled.type.new(nil, facts)
        frame = Frame.current
        variables.each do |name, value|
          frame.lend_variable(nil, name, value)
          template.instance_variable_set("@#{name}", value) unless value.nil? || name.include?(':')
        end
        compiled.eager.each { |name| template.__fact(name) }
        template.__everything if compiled.sees_everything
        text = template.__render
        text.is_a?(String) ? text : text.to_s
      ensure
        type = compiled&.type
        if type && !(type.constants(false) + type.class_variables(false) + type.instance_variables).empty?
          @compiled.delete(key)
        end
      end

      def find(digest, path, facts)
        key = key_of(digest, facts)
        @compiled.delete(key) if @compiled[key]&.moved?
        @compiled[key] ||= compile(path, facts).tap do
          Forks.offer('template', digest, path, facts) if Frame.current.purity == :pure
        end
      end

      def compile(path, facts)
        @compiled.shift if @compiled.size >= LIMIT
        code = ruby_of(Channel.ask('code', 'template', path))
        code, eager = with_lazy_facts("define_method(:__render) do #{code}\nend", facts.map { |name| :"@#{name}" })
        type = Class.new(Puppet::Parser::TemplateWrapper)
        root = Code.root if path.include?('/') && code.match?(/__FILE__|__dir__/)
        file = root ? Code.real_path(path) : path
        Code.paths[file] = path
        EVALUATOR.within(type, code, file, 1)
        State.note_source(code)
        sees_everything = code.match?(/\b(?:instance_)?eval\s*[( ]\s*["'%a-z_@]/) && evaluates?(code)
        Compiled.new(type, eager, sees_everything, root)
      end

      # In Puppet all templates are of one class, so each can call a method that an earlier one has defined.
      # Gives `template` its own copy of such a method, and says whether there is one.
      def borrow_method(template, name)
        path, text = Channel.ask('template_defining', name.to_s)
        code, line = text && definition(ruby_of(text), name)
        return false unless code

        code.scan(/@[a-zA-Z_]\w*/) { |variable| template.__fact(variable) }
        Code.paths[path] = path
        EVALUATOR.within(template.singleton_class, code, path, line)
        true
      end

      private

      def key_of(digest, facts) = facts.empty? ? digest : [digest, facts]

      def ruby_of(text) = ERB.new(text, trim_mode: '-').src.sub(/\A(?:#.*\n)+/, '')

      # The text of a method's `def`, and its first line.
      def definition(code, name)
        each_node(RubyVM::AbstractSyntaxTree.parse("proc do #{code}\nend")) do |node, _|
          next unless node.type == :DEFN && node.children.first == name

          lines = "proc do #{code}".b.lines[node.first_lineno - 1...node.last_lineno]
          lines[-1] = lines.last[0, node.last_column]
          return [lines.join[node.first_column..].force_encoding('UTF-8'), node.first_lineno]
        end
        nil
      end

      def evaluates?(code)
        each_node(RubyVM::AbstractSyntaxTree.parse(code)) do |node, _|
          return true if %i[FCALL CALL].include?(node.type) && !(node.children & %i[eval instance_eval]).empty?
        end
        false
      end

      # Makes each read of a fact's instance variable a call, so that a fact counts as read only when it is reached.
      # Those that are assigned, tested with defined? or written "#@name" must be set beforehand.
      def with_lazy_facts(code, names)
        return [code, []] if names.empty?

        lines = code.b.lines
        reads = []
        eager = []
        each_node(RubyVM::AbstractSyntaxTree.parse(code)) do |node, parent|
          next unless %i[IVAR IASGN].include?(node.type) && names.include?(name = node.children.first)

          line = lines[node.first_lineno - 1]
          plain = node.type == :IVAR && parent.type != :DEFINED && line[node.first_column, name.size] == name.to_s
          plain &&= !'#^'.include?(line[node.first_column - 1])
          plain ? reads << [node.first_column, line, name] : eager << name
        end
        reads.uniq! { |column, line, _| [column, line.__id__] }
        reads.sort_by { |column, _| -column }.each do |column, line, name|
          line[column, name.size] = format(FACT, name) unless eager.include?(name)
        end
        [lines.join.force_encoding('UTF-8'), eager.uniq]
      rescue SyntaxError
        [code, []]
      end

      def each_node(node, parent = nil, &block)
        yield node, parent
        node.children.each { |child| each_node(child, node, &block) if child.is_a?(RubyVM::AbstractSyntaxTree::Node) }
      end
    end
  end
end
