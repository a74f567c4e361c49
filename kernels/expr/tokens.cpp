#include "kernels/expr/tokens.h"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/core/errors.h"
#include "kernels/expr/program.h"

namespace aggbench::expr {
namespace {

constexpr std::string_view kSymbols = "+-*/@=,:()[]";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

/// A number takes the letters that follow it, so that `2x` is one bad number.
std::size_t word_length(std::string_view text, bool is_number) {
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool follows_exponent = text[length - 1] == 'e' || text[length - 1] == 'E';
    const bool continues_number = c == '.' || (follows_exponent && (c == '+' || c == '-'));
    if (!is_letter(c) && !is_digit(c) && !(is_number && continues_number)) break;
  }
  return length;
}

std::string why_unexpected(char c) {
  const auto byte = static_cast<unsigned char>(c);
  if (byte == 0 || byte >= 0xfe) return "this is not UTF-8 text; save the file as UTF-8";
  if (byte >= 0x80) {
    return "a character that is not ASCII, such as a no-break space or a typographic minus; type "
           "it again in ASCII";
  }
  if (byte < ' ' || byte == 0x7f) return fmt::format("control character {:#04x}; remove it", byte);
  return fmt::format("'{}' has no meaning here; the symbols are {}, and # starts a comment", c,
                     kSymbols);
}

}  // namespace

std::string Token::quoted() const {
  if (type == Type::end_of_line) return "the end of the line";
  if (type == Type::end_of_file) return "the end of the file";
  return fmt::format("'{}'", text);
}

Tokens::Tokens(std::string_view text, std::string file_name) : file_name_(std::move(file_name)) {
  if (text.size() > kMostProgramBytes) {
    fail({.line = 1, .column = 1},
         fmt::format("the file is over the limit of {} bytes", kMostProgramBytes));
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());

  int line_number = 1;
  for (; !text.empty(); ++line_number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    scan_line(line.substr(0, line.find('#')), line_number);
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  if (!open_brackets_.empty()) {
    fail(open_brackets_.back(), open_brackets_.back().quoted() + " is never closed");
  }
  tokens_.push_back({Token::Type::end_of_file, "", tokens_.empty() ? 1 : tokens_.back().line,
                     tokens_.empty() ? 1 : tokens_.back().column});
}

void Tokens::scan_line(std::string_view line, int line_number) {
  std::size_t end = 0;
  for (std::size_t begin = 0; (begin = line.find_first_not_of(" \t", end)) != line.npos;) {
    const char first = line[begin];
    Token token{Token::Type::symbol, line.substr(begin, 1), line_number,
                static_cast<int>(begin) + 1};
    if (is_letter(first) || is_digit(first) || first == '.') {
      token.type = is_letter(first) ? Token::Type::name : Token::Type::number;
      token.text = line.substr(begin, word_length(line.substr(begin), !is_letter(first)));
    } else if (kSymbols.find(first) == kSymbols.npos) {
      fail(token, why_unexpected(first));
    }
    if (token.text.size() > kLongestName) {
      fail(token, fmt::format("a name or number is over the limit of {} characters", kLongestName));
    }
    track_brackets(token);
    tokens_.push_back(token);
    end = begin + token.text.size();
  }
  if (end > 0 && open_brackets_.empty()) {
    tokens_.push_back({Token::Type::end_of_line, "\n", line_number, static_cast<int>(end) + 1});
  }
}

void Tokens::track_brackets(const Token& token) {
  if (token.text == "(" || token.text == "[") open_brackets_.push_back(token);
  if ((token.text == ")" || token.text == "]") && !open_brackets_.empty()) {
    const Token& open = open_brackets_.back();
    if ((open.text == "(") != (token.text == ")")) fail(open, open.quoted() + " is never closed");
    open_brackets_.pop_back();
  }
}

const Token& Tokens::take() {
  const Token& token = peek();
  if (token.type != Token::Type::end_of_file) ++position_;
  return token;
}

bool Tokens::take_if(std::string_view text) {
  if (peek().text != text) return false;
  take();
  return true;
}

void Tokens::expect(std::string_view text) {
  if (!take_if(text)) fail_expecting(text == "\n" ? "the end of the line" : concat("'", text, "'"));
}

void Tokens::fail(const Token& where, const std::string& cause) const {
  throw InputError(
      fmt::format("{}, line {}, column {}: {}", file_name_, where.line, where.column, cause));
}

void Tokens::fail_expecting(std::string_view wanted) const {
  fail(peek(), fmt::format("expected {} but found {}", wanted, peek().quoted()));
}

std::string Tokens::canonical_text() const {
  std::string text;
  for (const Token& token : tokens_) {
    if (!text.empty() && text.back() != '\n' && token.text != "\n") text += ' ';
    text += token.text;
  }
  return text;
}

}  // namespace aggbench::expr
