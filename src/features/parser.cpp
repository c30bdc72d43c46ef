#include "lockstep/features/parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <boost/spirit/home/x3.hpp>
#include <cctype>
#include <utility>

#include "lockstep/core/error.hpp"

namespace lockstep {
namespace {

namespace x3 = boost::spirit::x3;
using Place = std::string::const_iterator;
using Span = boost::iterator_range<Place>;

/// A long line is shown for this many bytes on each side of a mistake.
constexpr std::size_t kBytesShown = 60;

bool begins_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

std::string on_one_line(const Span& span) {
  std::string line;
  char quote = 0;
  bool is_comment = false;
  for (const char byte : span) {
    is_comment = byte != '\n' && (is_comment || (byte == '#' && quote == 0));
    if (is_comment) continue;
    if (byte == '\'' || byte == '"') quote = quote == 0 ? byte : quote == byte ? '\0' : quote;
    const bool is_space = quote == 0 && std::isspace(static_cast<unsigned char>(byte)) != 0;
    if (!is_space || !line.ends_with(' ')) line += is_space ? ' ' : byte;
  }
  return boost::trim_copy(line);
}

/// What the grammar's actions build.
struct Parsed {
  const Source& source;
  std::vector<Expression> all = {};
  Expression next = {};
  int depth = 0;

  [[nodiscard]] std::size_t offset(Place place) const { return place - source.text.begin(); }

  void add(Token::Kind kind, std::string text, Place place, int arguments = 0) {
    if (!next.tokens.empty() && offset(place) > next.tokens[0].offset + kMaxExpressionBytes)
      refuse_length(place);
    if (text.size() > kMaxNameBytes)
      source.refuse(offset(place), fmt::format("longer than the limit of {} bytes", kMaxNameBytes));
    next.tokens.push_back({kind, std::move(text), offset(place), arguments});
  }

  /// Adds a call, whose arguments are the values that the tokens after its name leave.
  void add_call(const Span& call) {
    int arguments = 0;
    for (auto token = next.tokens.rbegin();
         token != next.tokens.rend() && token->offset > offset(call.begin()); ++token)
      arguments += 1 - token->arguments;
    const auto end = std::ranges::find_if(call, [](char byte) {
      return std::isalnum(static_cast<unsigned char>(byte)) == 0 && byte != '_';
    });
    add(Token::kCall, {call.begin(), end}, call.begin(), arguments);
  }

  void finish(const Span& expression) {
    next.text = on_one_line(expression);
    if (next.text.size() > kMaxExpressionBytes) refuse_length(expression.begin());
    all.push_back(std::exchange(next, {}));
  }

  [[noreturn]] void refuse_length(Place place) const {
    source.refuse(offset(place), fmt::format("the expression is longer than the limit of {} bytes",
                                             kMaxExpressionBytes));
  }
};

/// Calls `use(parsed, span)` with the text that a parser has matched.
template <class Parser, class Use>
auto on(const Parser& parser, Use use) {
  return x3::raw[parser][(
      [use](auto& context) { use(x3::get<Parsed>(context).get(), Span(x3::_attr(context))); })];
}

/// A parser that refuses the text with `cause` where `parser` does not match.
template <class Parser>
auto must(const Parser& parser, const char* cause) {
  return parser | on(x3::eps, [cause](const Parsed& parsed, const Span& span) {
           parsed.source.refuse(parsed.offset(span.begin()), cause);
         });
}

template <class Parser>
auto never(const Parser& parser, const char* cause) {
  return must(!parser, cause);
}

/// A sign, and what follows it, as a call of an operator.
template <class Sign, class Operand>
auto sign_of(const char* name, const Sign& sign, const Operand& operand, int arguments = 2) {
  return on(x3::as_parser(sign) >> operand, [=](Parsed& parsed, const Span& span) {
    parsed.add(Token::kCall, name, span.begin(), arguments);
  });
}

/// Makes a token of what `parser` matches, less `front` bytes at its start and `back` at its end.
template <class Parser>
auto token_of(Token::Kind kind, const Parser& parser, int front = 0, int back = 0) {
  return on(x3::lexeme[parser], [=](Parsed& parsed, const Span& span) {
    parsed.add(kind, {span.begin() + front, span.end() - back}, span.begin());
  });
}

// The grammar, with Python's order of operations. Once a part has matched, no other is tried in
// its place, so the actions never have to be undone.

const auto kNoBreakSpace = x3::lit("\u00A0");
const auto kSpace = x3::char_(" \t\r\n") | kNoBreakSpace | ('#' >> *~x3::char_('\n'));
const auto kMinus = x3::lit('-') | "\u2212";
const auto kDigit = x3::char_('0', '9');
const auto kLetter = x3::char_("a-zA-Z0-9_");
/// Letters of any script, but no punctuation that a word processor puts in.
const auto kName =
    +(kLetter | (!(kNoBreakSpace | kMinus | "\xE2\x80") >> x3::char_('\x80', '\xFF')));
const auto kQuote = x3::char_("'\"");

const x3::rule<class ComparisonRule> kComparison = "comparison";
const x3::rule<class SumRule> kSum = "sum";
const x3::rule<class UnaryRule> kUnary = "unary";

auto quoted_by(char quote) {
  return quote >> *(x3::char_ - quote - '\n') >> must(x3::lit(quote), "the quote is not closed");
}

auto primary() {
  const auto number = ((+kDigit >> -('.' >> *kDigit)) | ('.' >> +kDigit)) >>
                      -(x3::char_("eE") >> -x3::char_("+-") >> +kDigit);
  const auto call =
      x3::lexeme[+kLetter] >> '(' >>
      (')' | (kComparison % ',' >> must(x3::lit(')'), "an operator, a comma or ) is missing")));
  return token_of(Token::kNumber, number) |
         token_of(Token::kField, '$' >> must(kName, "a name must follow the $"), 1) |
         token_of(Token::kText, quoted_by('\'') | quoted_by('"'), 1, 1) |
         ('(' >> kComparison >> must(x3::lit(')'), "an operator or ) is missing")) |
         on(call, [](Parsed& parsed, const Span& span) { parsed.add_call(span); });
}

auto unary() {
  const auto deeper = on(x3::eps, [](Parsed& parsed, const Span& span) {
    if (parsed.depth++ > kMaxNesting)
      parsed.source.refuse(parsed.offset(span.begin()),
                           fmt::format("nested deeper than the limit of {}", kMaxNesting));
  });
  const auto power =
      primary() >> -sign_of("Power", "**", kUnary) >> never(x3::lit('^'), "a power is written **");
  const auto bare_name = x3::lexeme[kName] >> !x3::char_("=:");
  return deeper >> must(sign_of("Neg", kMinus, kUnary, 1) | sign_of("Not", '~', kUnary, 1) |
                            ('+' >> kUnary) | power |
                            (never(bare_name,
                                   "a column or a feature needs a $ before it, as in $close, and "
                                   "an operator its ( after it") >>
                             x3::eps(false)),
                        "a value is missing") >>
         on(x3::eps, [](Parsed& parsed, const Span&) { --parsed.depth; });
}

auto sum() {
  const auto product = kUnary >> *(sign_of("Mul", '*', kUnary) | sign_of("Div", '/', kUnary));
  return product >> *(sign_of("Add", '+', product) | sign_of("Sub", kMinus, product));
}

auto comparison() {
  const auto both = kSum >> *sign_of("And", '&', kSum);
  const auto either = both >> *sign_of("Or", '|', both);
  return either >> -(sign_of("Ge", ">=", either) | sign_of("Le", "<=", either) |
                     sign_of("Gt", '>', either) | sign_of("Lt", '<', either) |
                     sign_of("Eq", "==", either) | sign_of("Ne", "!=", either)) >>
         never(x3::char_("<>") | "==" | "!=",
               "each comparison needs its own parentheses, as in ($a > 1) & ($b < 2)") >>
         never(x3::lit('='), "equality is written ==");
}

// NOLINTBEGIN(readability-identifier-naming): Spirit finds a rule's definition by this name.
const auto kComparison_def = comparison();
const auto kSum_def = sum();
const auto kUnary_def = unary();
// NOLINTEND(readability-identifier-naming)
BOOST_SPIRIT_DEFINE(kComparison, kSum, kUnary)

/// Lists of factors in Python and YAML have quotes around each.
auto whole_expression() {
  const auto bare = on(kComparison, [](Parsed& parsed, const Span& span) { parsed.finish(span); });
  return (kQuote >> bare >> must(kQuote, "an operator or the closing quote is missing")) | bare;
}

template <class Parser>
std::vector<Expression> parse(const Source& source, const Parser& parser) {
  Parsed parsed{source};
  auto first = source.text.begin();
  x3::phrase_parse(first, source.text.end(), x3::with<Parsed>(std::ref(parsed))[parser], kSpace);
  return std::move(parsed.all);
}

}  // namespace

void Source::refuse(std::size_t offset, std::string_view cause) const {
  // What is missing at the end is shown after the last of the text.
  if (offset >= text.size()) offset = text.find_last_not_of(" \t\r\n") + 1;
  const std::string_view before = std::string_view(text).substr(0, offset);
  const std::size_t line = before.rfind('\n') + 1;
  std::size_t first = std::max(line + kBytesShown, offset) - kBytesShown;
  std::size_t end = std::min({text.find('\n', offset), text.size(), offset + kBytesShown});
  while (first < offset && !begins_character(text[first])) ++first;
  while (end > offset && !begins_character(text[end])) --end;
  std::string shown = text.substr(first, end - first);
  std::ranges::replace_if(shown, [](unsigned char byte) { return std::iscntrl(byte) != 0; }, ' ');
  const auto characters = [&](std::size_t from) {
    return std::ranges::count_if(before.substr(from), begins_character);
  };
  throw InputError(fmt::format("{}, line {}, column {}: {}\n  {}\n  {}^", origin,
                               std::ranges::count(before, '\n') + 1, characters(line) + 1, cause,
                               shown, std::string(characters(first), ' ')));
}

std::vector<Expression> parse_definitions(const Source& source) {
  const auto name = on(x3::lexeme[kName], [](Parsed& parsed, const Span& span) {
    parsed.next.name.assign(span.begin(), span.end());
    parsed.next.offset = parsed.offset(span.begin());
  });
  const auto definition =
      -kQuote >> name >> -kQuote >>
      must(x3::char_("=:"), "an = is missing: a line is name = expression, or a comment after #") >>
      whole_expression() >> *x3::char_(",;");
  return parse(source, *definition >> must(x3::eoi,
                                           "this neither goes on with an expression, nor begins a "
                                           "line of the form name = expression"));
}

Expression parse_expression(const Source& source) {
  return parse(source, whole_expression() >> must(x3::eoi, "an operator is missing")).at(0);
}

std::string field_name(std::string_view title) {
  std::string name;
  for (const unsigned char byte : title) {
    const bool is_letter = byte >= 0x80 || std::isalnum(byte) != 0;
    if (is_letter) name += static_cast<char>(std::tolower(byte));
    if (!is_letter && !name.empty() && !name.ends_with('_')) name += '_';
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

}  // namespace lockstep
