# frozen_string_literal: true

# Reads file modes, in octal or as chmod writes them.
module Puppet::Util::SymbolicFileMode
  extend Muster::Partial

  OCTAL = /\A0?[0-7]{1,4}\z/
  CLAUSE = /\A([ugoa]*)((?:[-+=][rwxXstugo]*)+)\z/
  SHIFTS = { 'u' => 6, 'g' => 3, 'o' => 0 }.freeze
  PERMISSIONS = { 'r' => 4, 'w' => 2, 'x' => 1 }.freeze
  SET_ID = { 'u' => 0o4000, 'g' => 0o2000, 'o' => 0o1000 }.freeze
  STICKY = 0o1000

  def normalize_symbolic_mode(mode)
    mode = mode.to_i(8) if mode.is_a?(String) && OCTAL.match?(mode)
    mode.is_a?(Integer) ? mode.to_s(8) : mode
  end

  def valid_symbolic_mode?(mode)
    mode = normalize_symbolic_mode(mode).to_s
    OCTAL.match?(mode) || (!mode.empty? && mode.split(',', -1).all?(CLAUSE))
  end

  def display_mode(mode) = OCTAL.match?(mode) ? mode.rjust(4, '0') : mode

  def symbolic_mode_to_int(text, start = 0, directory = false)
    return text.to_i(8) if /\A[0-7]+\z/.match?(text)

    clauses = text.to_s.split(/\s*,\s*/).map { |clause| CLAUSE.match(clause) }
    raise Puppet::Error, "#{text.inspect} is not a file mode" if clauses.empty? || !clauses.all?

    permissions = PERMISSIONS.merge('X' => directory || start.anybits?(0o111) ? 1 : 0)
    clauses.reduce(start & 0o7777) do |before, clause|
      letters = permissions.merge(SHIFTS.transform_values { |shift| (before >> shift) & 7 })
      classes = clause[1].match?(/\A\z|a/) ? SHIFTS.keys : clause[1].chars.uniq
      classes.product(clause[2].scan(/[-+=][^-+=]*/)).reduce(before) do |mode, (who, action)|
        __changed_mode(mode, who, action, letters)
      end
    end
  end

  private

  # Unlike chmod's, an `=` leaves the set-id and sticky bits alone.
  def __changed_mode(mode, who, action, letters)
    operator, *named = action.chars
    raise Puppet::Error, 'X can only be added to a mode' if named.include?('X') && operator != '+'

    special = { 's' => SET_ID[who], 't' => STICKY }
    bits = named.map { |letter| special[letter] || (letters[letter] << SHIFTS[who]) }.reduce(0, :|)
    mode &= ~(7 << SHIFTS[who]) if operator == '='
    operator == '-' ? mode & ~bits : mode | bits
  end
end
