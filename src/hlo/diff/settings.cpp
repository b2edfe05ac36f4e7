#include "hlo/diff/settings.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "hlo/cost/config.hpp"
#include "hlo/text/value_printer.hpp"

namespace wg::hlo::diff {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// `path` leads to it from the top.
bool is_tuned_key(std::string_view path, std::string_view key) {
  // A product inside a Triton fusion has its own tile.
  if (path.empty()) return key == "sizes" || key == "native_emitter_backend_config";
  if (key == "algorithm") return !path.ends_with("precision_config.");
  return is_one_of(key, {"block_level_fusion_config", "triton_gemm_config", "cudnn_fusion_config", "kernel_index",
                         "selected_algorithm"});
}

// Without the message that says which backend it is for.
std::string shown_path(const std::string& path) {
  const size_t wrapper = path.find("_backend_config.");
  return wrapper < path.find('.') ? path.substr(path.find('.') + 1) : path;
}

// Numbers of 64 bits are strings in protobuf's JSON.
std::string leaf_text(const Json& value) { return replace_all(compact_json_text(value), "\"", ""); }

// In a call that XLA does not tune, the keys are its author's and mean nothing to us.
enum class Keys { kForeign, kXlas, kTuned };

void flatten_config(const Json& object, const std::string& path, Keys keys, Settings& settings) {
  for (const auto& [key, value] : object.items()) {
    // A workspace follows from the algorithm, and a fusion's kind is its backend.
    if (key == "reification_cost" || (keys != Keys::kForeign && key.ends_with("workspace_size")) ||
        (key == "kind" && path == "fusion_backend_config."))
      continue;
    const Keys inner = keys == Keys::kXlas && is_tuned_key(path, key) ? Keys::kTuned : keys;
    if (value.is_object() && key != "tuning_knobs") {
      flatten_config(value, path + key + ".", inner, settings);
      continue;
    }
    std::string text = leaf_text(value);
    if (value.is_object()) {
      // A map's entries come in any order.
      std::vector<std::string_view> knobs = split(std::string_view(text).substr(1, text.size() - 2), ',');
      std::ranges::sort(knobs);
      text = "{" + join(knobs, ",") + "}";
    }
    if (key == "output_tiles") text = replace_all(replace_all(text, "{sizes:[", ""), "]}", "");
    if (inner == Keys::kTuned) {
      settings.tuned[key == "sizes" ? "product_tile" : key] = text;
    } else {
      settings.fixed[shown_path(path + key)] = text;
    }
  }
}

// {name = value : type, ...}, as calls through XLA's FFI have. False if it is anything else.
bool read_mlir_dictionary(std::string_view text, std::map<std::string, std::string>& settings) {
  if (!text.starts_with('{') || !text.ends_with('}')) return false;
  std::map<std::string, std::string> entries;
  int depth = 0;
  bool is_quoted = false;
  for (size_t start = 1, at = 1; at < text.size(); ++at) {
    is_quoted = is_quoted != (text[at] == '"');
    if (is_quoted || (at + 1 < text.size() && (depth > 0 || text[at] != ','))) {
      if (!is_quoted)
        depth += (contains("{[<(", text.substr(at, 1)) ? 1 : 0) - (contains("}]>)", text.substr(at, 1)) ? 1 : 0);
      continue;
    }
    const std::string_view entry = text.substr(start, at - start);
    const size_t equals = entry.find(" = ");
    if (equals == std::string_view::npos) return false;
    entries[std::string(trim(entry.substr(0, equals)))] = entry.substr(equals + 3);
    start = at + 1;
  }
  if (!is_quoted) settings.merge(entries);
  return !is_quoted;
}

bool is_shallow(std::string_view json) {
  int depth = 0;
  return std::ranges::all_of(json, [&](char c) {
    depth += (c == '{' || c == '[' ? 1 : 0) - (c == '}' || c == ']' ? 1 : 0);
    return depth < kMaxNesting;
  });
}

void add_inner_tuning(const Instruction& fusion, int depth, Settings& settings) {
  if (fusion.opcode != Opcode::kFusion || depth == 2) return;
  for (const Instruction* inner : fusion.callees[0]->instructions) {
    for (const auto& [key, value] : read_backend_config(*inner).tuned) {
      std::string& slot = settings.tuned[inner->opcode == Opcode::kFusion ? "inner " + key : key];
      slot += (slot.empty() ? "" : " ") + value;
    }
    add_inner_tuning(*inner, depth + 1, settings);
  }
}

}  // namespace

bool is_default_setting(std::string_view value) {
  return is_one_of(value, {"", "0", "0.0", "false", "[]", "{}", "null", "DEFAULT", "[DEFAULT,DEFAULT]"}) ||
         value.ends_with("_INVALID") || value.ends_with("_UNSET") || value.ends_with("_UNSPECIFIED");
}

std::map<std::string, std::string> attributes_of(const Instruction& instruction) {
  // A dump leaves out the values of larger constants.
  constexpr double kMostPrintedElements = 10;
  std::map<std::string, std::string> attributes;
  for (const Attribute& attribute : info_of(instruction.opcode).attributes) {
    using enum Syntax;
    const Syntax syntax = attribute.syntax;
    if (syntax == kCallee || syntax == kCallees || syntax == kFlatLists || syntax == kIgnored || attribute.old ||
        is_one_of(attribute.name, {"channel_id", "kind", "type", "order"}))
      continue;
    if (auto value = value_text(attribute, instruction.fields)) attributes.emplace(attribute.name, std::move(*value));
  }
  if (instruction.fields.has(instruction_field::kSharding)) {
    const Attribute& sharding = *find_attribute(common_attributes(), "sharding");
    attributes["sharding"] = value_text(sharding, instruction.fields).value_or("");
  }
  if (instruction.opcode == Opcode::kCompare && comparison_type(instruction).ends_with("ORDER"))
    attributes["type"] = comparison_type(instruction);
  if (instruction.opcode == Opcode::kConstant && !instruction.is_elided_constant() &&
      instruction.shape->elements <= kMostPrintedElements)
    attributes["value"] = literal_text(instruction.fields.text(instruction_field::kLiteral), false);
  return attributes;
}

Settings read_backend_config(const Instruction& instruction) {
  const std::string_view config = instruction.backend_config();
  Settings settings;
  if (config.empty()) return settings;
  const Json json = is_shallow(config) ? Json::parse(config, nullptr, false) : Json();
  if (json.is_object()) {
    flatten_config(json, "", has_own_keys(instruction) ? Keys::kForeign : Keys::kXlas, settings);
  } else if (!read_mlir_dictionary(config, settings.fixed)) {
    settings.fixed["backend_config"] = config;
  }
  return settings;
}

Settings settings_of(const Instruction& instruction) {
  Settings settings = read_backend_config(instruction);
  settings.fixed.merge(attributes_of(instruction));
  add_inner_tuning(instruction, 0, settings);
  return settings;
}

std::vector<Difference> setting_differences(const std::map<std::string, std::string>& before,
                                            const std::map<std::string, std::string>& after) {
  constexpr size_t kLongestValue = 60;
  std::map<std::string_view, std::pair<std::string_view, std::string_view>> both;
  for (const auto& [key, value] : before) both[key].first = value;
  for (const auto& [key, value] : after) both[key].second = value;
  std::vector<Difference> differences;
  for (const auto& [key, values] : both) {
    const auto [was, is] = values;
    if (was == is || (is_default_setting(was) && is_default_setting(is))) continue;
    // Of two long values, the part where they start to differ.
    const auto common = static_cast<size_t>(std::ranges::mismatch(was, is).in1 - was.begin());
    const size_t start = common > kLongestValue / 2 ? common - kLongestValue / 3 : 0;
    const auto shown = [&](std::string_view value) {
      return value.empty() ? "none" : (start > 0 ? "..." : "") + shorten(value.substr(start), kLongestValue);
    };
    differences.push_back({std::string(key), shown(was), shown(is)});
  }
  return differences;
}

std::string backend_of(const Instruction& instruction) {
  constexpr std::pair<std::string_view, std::string_view> kBackends[] = {
      {"__cublas$lt", "cuBLASLt"}, {"__cublas", "cuBLAS"},         {"__cudnn", "cuDNN"},      {"__triton", "Triton"},
      {"__cub$", "CUB"},           {"xla.gpu.ext.cub_", "CUB"},    {"__ynn", "YNNPACK"},      {"__xnn", "XNNPACK"},
      {"__onednn", "oneDNN"},      {"__custom_fusion", "CUTLASS"}, {"__gpu$", "XLA's kernel"}};
  const bool is_call = instruction.opcode == Opcode::kCustomCall;
  const std::string_view mark = is_call ? instruction.target()
                                : instruction.opcode == Opcode::kFusion
                                    ? Config(instruction.backend_config())["kind"].word()
                                    : "";
  for (const auto& [start, name] : kBackends) {
    if (mark.starts_with(start) && mark != "__gpu$xla.gpu.triton") return std::string(name);
  }
  return std::string(is_call ? mark : "XLA");
}

bool is_tuned_backend(std::string_view backend) {
  return is_one_of(backend, {"cuBLASLt", "cuBLAS", "cuDNN", "Triton", "CUTLASS"});
}

bool has_own_keys(const Instruction& instruction) {
  return instruction.opcode == Opcode::kCustomCall && !is_tuned_backend(backend_of(instruction));
}

bool is_product(const Instruction& instruction) {
  using enum Opcode;
  const Opcode opcode = instruction.opcode;
  if (opcode != kCustomCall)
    return opcode == kDot || opcode == kDotGeneral || opcode == kScaledDot || opcode == kRaggedDot ||
           opcode == kConvolution;
  const std::string_view target = instruction.target();
  return instruction.operands.size() >= 2 &&
         (target.starts_with("__cublas$gemm") || target.starts_with("__cublas$lt") || target == "__onednn$matmul" ||
          (target.starts_with("__cudnn$conv") && !target.starts_with("__cudnn$convReorder")));
}

std::string math_of(const Instruction& product) {
  const Config config = Config(product.backend_config())["precision_config"];
  std::map<std::string, std::string> attributes = attributes_of(product);
  const std::string precision =
      to_lower(attributes["operand_precision"] + std::string(config["operand_precision"].word()));
  std::string algorithm = attributes["algorithm"] + to_lower(config["algorithm"].word());
  algorithm = contains(algorithm, "dot_") ? " " + algorithm.substr(algorithm.find("dot_")) : "";
  return wg::format("{}{}{}", info_of(product.operand_shape(0).type).name,
                    contains(precision, "highest") ? " highest" : "", algorithm);
}

}  // namespace wg::hlo::diff
