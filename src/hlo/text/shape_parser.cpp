#include "hlo/text/shape_parser.hpp"

#include "base/format.hpp"

namespace wg::hlo {
namespace {

bool starts_layout(const char* text) {
  if (*text != '{') return false;
  for (++text; *text == ' ';) ++text;
  return is_digit(*text) || *text == ':';
}

// The text of the array shape at `start`, if it is written as XLA writes it; otherwise empty.
std::string_view plain_array_text(const Lexer& lexer, const char* start) {
  const char* end = lexer.scan(start, [](auto c) { return (c == ']') | (c <= ' '); });
  if (*end++ != ']') return {};
  if (*end == '{') {
    end = lexer.scan(end, [](auto c) { return (c == '}') | (c <= ' '); });
    return *end == '}' ? std::string_view(start, end + 1) : std::string_view();
  }
  return *end == ' ' && (end[1] == ' ' || starts_layout(end + 1)) ? std::string_view() : std::string_view(start, end);
}

}  // namespace

bool ShapeParser::at_shape() {
  if (lexer_.peek() == '(') return true;
  const std::string_view word = lexer_.peek_word();
  const char* after = word.data() + word.size();
  if (word == "b") return *after == '(';
  while (*after == ' ') ++after;
  return *after == '[' && !word.empty();
}

const Shape* ShapeParser::take_known_array() {
  const std::string_view text = plain_array_text(lexer_, lexer_.here());
  const Shape* shape = known_.find(text);
  if (shape != nullptr) lexer_.move_to(text.data() + text.size());
  return shape;
}

const Shape* ShapeParser::parse_if_present() {
  if (const Shape* shape = take_known_array()) return shape;
  return at_shape() ? parse() : nullptr;
}

const Shape* ShapeParser::parse(int depth) {
  const char* start = lexer_.here();
  const bool is_buffer = start[0] == 'b' && start[1] == '(';
  if (*start == '(' || is_buffer) {
    if (depth >= kMaxNesting) throw lexer_.error(start, wg::format("tuples are nested more than {} deep", kMaxNesting));
    lexer_.eat('b');
    std::vector<const Shape*> members;
    lexer_.list('(', ')', [&] { members.push_back(parse(depth + 1)); });
    return make_tuple_shape(arena_, members, is_buffer ? ElementType::kBuffer : ElementType::kTuple);
  }
  if (const Shape* shape = take_known_array()) return shape;
  const std::string_view text = plain_array_text(lexer_, start);
  const Shape* shape = parse_array(true);
  if (lexer_.position() == start + text.size()) known_.insert(text, shape);
  return shape;
}

const Shape* ShapeParser::parse_before_values() { return parse_array(false); }

ElementType ShapeParser::parse_type() {
  const std::string_view name = lexer_.word("a shape");
  const std::optional<ElementType> type = element_type_named(name);
  if (type && *type != ElementType::kTuple && *type != ElementType::kBuffer && *type != ElementType::kInvalid)
    return *type;
  std::vector<std::string_view> names;
  for (const ElementInfo& info : element_types()) {
    if (info.kind != NumberKind::kNone) names.push_back(info.name);
  }
  throw lexer_.error(name, wg::format("'{}' is not an element type", shorten(name, 40)), suggest_choice(name, names));
}

const Shape* ShapeParser::parse_array(bool layout_may_stand_apart) {
  const char* start = lexer_.here();
  ArrayDraft draft{.type = parse_type()};
  lexer_.list('[', ']', [&] {
    const bool unbounded = lexer_.eat('?');
    if (unbounded || lexer_.eat("<=")) draft.dynamic |= uint64_t{1} << (draft.dims.size() % kMaxRank);
    draft.dims.push_back(unbounded ? kUnbounded : lexer_.integer());
  });
  const char* end = lexer_.position();
  if (starts_layout(layout_may_stand_apart ? lexer_.here() : end) || (end[0] == '{' && end[1] == '}')) {
    parse_layout(draft);
  } else {
    lexer_.move_to(end);
  }
  return lexer_.located(start, [&] { return make_array_shape(arena_, std::move(draft)); });
}

void ShapeParser::parse_layout(ArrayDraft& draft) {
  lexer_.expect('{');
  while (is_digit(lexer_.peek())) {
    draft.minor_to_major.push_back(lexer_.integer());
    if (!lexer_.eat(',')) break;
  }
  wire::Writer out;
  if (lexer_.eat(':')) {
    while (lexer_.peek() != '}') parse_layout_part(out);
  }
  lexer_.expect('}');
  draft.layout = out.take();
}

void ShapeParser::parse_layout_part(wire::Writer& out) {
  using namespace layout_field;
  const auto in_parentheses = [&](uint8_t field, bool is_type) {
    lexer_.expect('(');
    out.integer(field, is_type ? static_cast<int64_t>(parse_type()) : lexer_.integer());
    lexer_.expect(')');
  };
  if (lexer_.eat('#')) return in_parentheses(kIndexType, true);
  if (lexer_.eat('*')) return in_parentheses(kPointerType, true);
  if (lexer_.eat_word("E")) return in_parentheses(kElementBits, false);
  if (lexer_.eat_word("S")) return in_parentheses(kMemorySpace, false);
  if (lexer_.eat_word("L")) return in_parentheses(kTailPadding, false);
  if (lexer_.eat_word("M")) return in_parentheses(kMetadataPrefix, false);
  if (lexer_.eat_word("T")) {
    do {
      std::vector<int64_t> sizes;
      lexer_.list('(', ')', [&] { sizes.push_back(lexer_.eat('*') ? kUnbounded : lexer_.integer()); });
      out.message(kTiles, [&] { out.packed_integers(1, sizes); });
    } while (lexer_.peek() == '(');
  } else if (lexer_.eat_word("SC")) {
    while (lexer_.eat('(')) {
      out.message(kSplits, [&] { out.integer(1, lexer_.integer()).packed_integers(2, lexer_.integers(':', ')')); });
    }
  } else if (lexer_.eat_word("D")) {
    lexer_.list('(', ')', [&] {
      if (!lexer_.eat_word("D")) lexer_.expected("D, since XLA no longer has sparse arrays");
    });
  } else {
    lexer_.expected("part of a layout, such as T(8,128), E(4) or S(1)");
  }
}

}  // namespace wg::hlo
