// From the text of expressions to lists of steps. docs/features.md has the syntax.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

inline constexpr std::size_t kMaxExpressionBytes = 10'000;
inline constexpr std::size_t kMaxSourceBytes = 4 << 20;
inline constexpr std::size_t kMaxNameBytes = 200;
inline constexpr int kMaxNesting = 100;

/// A file of features, or the value of a flag.
struct Source {
  std::string origin;  ///< The file's or the flag's name.
  std::string text;

  /// Throws an InputError that shows the line, with a caret under the byte at `offset`.
  [[noreturn]] void refuse(std::size_t offset, std::string_view cause) const;
};

/// One step of an expression. A call comes after its arguments, and `a + b` is a call of Add.
struct Token {
  enum Kind { kNumber, kField, kText, kCall };

  Kind kind = kNumber;
  std::string text;  ///< The token's text, without its `$` or its quotes.
  std::size_t offset = 0;
  int arguments = 0;
};

struct Expression {
  std::string name;
  std::size_t offset = 0;  ///< The byte of the source at which the name begins.
  std::string text;        ///< The expression on one line, without comments.
  std::vector<Token> tokens;
};

/// Parses lines of the form `name = expression`.
std::vector<Expression> parse_definitions(const Source& source);
/// Parses one expression that has no name.
Expression parse_expression(const Source& source);

/// What a name, or a column's title, is found by: `PE Ratio` is `pe_ratio`.
std::string field_name(std::string_view title);

}  // namespace lockstep
