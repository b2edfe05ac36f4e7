#pragma once

#include <string_view>
#include <vector>

#include "base/wire.hpp"
#include "hlo/module.hpp"
#include "hlo/text/lexer.hpp"
#include "hlo/text/shape_parser.hpp"

namespace wg::hlo {

// Turns the values of attributes from text into protobuf fields. Its methods are spread over value_parser.cpp,
// sharding_parser.cpp and literal_parser.cpp.
class ValueParser {
 public:
  ValueParser(Lexer& lexer, ShapeParser& shapes, Module& module) : lexer_(lexer), shapes_(shapes), module_(module) {}

  void parse(const Attribute& attribute, wire::Writer& out);
  // The same. Shardings, groups and the like repeat all through a module, so each is found again by its text.
  void parse_remembering(const Attribute& attribute, wire::Writer& out);
  // Writes what a missing attribute stands for.
  void parse_fallback(const Attribute& attribute, wire::Writer& out);
  // {key=value ...}; `owner` names it in messages.
  void parse_record(std::string_view owner, std::span<const Attribute> keys, wire::Writer& out);
  // What stands between a constant's parentheses. Writes nothing for {...}.
  void parse_constant(const Shape& shape, wire::Writer& out);
  // Passes the value of the attribute `key`, which is none of `known`, and enters it in the module's list.
  void skip_unknown(std::string_view key, std::string_view owner, std::span<const Attribute> known);

 private:
  struct KnownValue {
    const Attribute* attribute;
    std::string_view fields;
  };

  void parse_at(const Attribute& attribute, FieldPath path, wire::Writer& out);
  void parse_plain(const Attribute& attribute, uint8_t field, wire::Writer& out);
  void parse_composite(const Attribute& attribute, uint8_t field, wire::Writer& out);
  int64_t parse_choice(const Attribute& attribute, std::string_view* spelling = nullptr);
  void parse_window(wire::Writer& out);
  void parse_dim_labels(wire::Writer& out);
  void parse_slice_range(wire::Writer& out);
  void parse_padding(wire::Writer& out);
  void parse_alias(bool has_kind, wire::Writer& out);
  void parse_map_entry(wire::Writer& out);
  void parse_statistics(wire::Writer& out);
  void parse_origin(wire::Writer& out);

  void parse_sharding(wire::Writer& out);
  void parse_sharding_content(wire::Writer& out);
  void parse_sharding_metadata(uint8_t field, wire::Writer& out);
  void parse_tiles(wire::Writer& out);
  void parse_iota(int64_t devices, uint8_t dims_field, uint8_t order_field, wire::Writer& out);
  void parse_named_sharding(wire::Writer& out);
  // Returns the names of its axes.
  std::vector<std::string> parse_mesh(wire::Writer& out);
  // Returns whether the list is closed, without a `?`.
  bool parse_axes(const std::vector<std::string>& axis_names, uint8_t field, wire::Writer& out);
  void parse_device_groups(wire::Writer& out);
  void parse_domain(wire::Writer& out);

  const Shape* parse_shaped_literal(wire::Writer& out, int depth);
  void parse_literal(const Shape& shape, wire::Writer& out);
  void parse_splat(const Shape& shape, wire::Writer& out);
  void parse_values(const Shape& shape, size_t axis, std::vector<uint64_t>& values);
  uint64_t parse_element(ElementType type);

  Lexer& lexer_;
  ShapeParser& shapes_;
  Module& module_;
  // No text is searched twice, or a module written on one line would take quadratic time.
  const char* scanned_until_ = lexer_.position();
  // Made when first needed, since each fallback has a parser of its own.
  std::optional<NameTable<const KnownValue>> known_;
};

}  // namespace wg::hlo
