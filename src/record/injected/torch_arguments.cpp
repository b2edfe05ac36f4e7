#include "record/injected/torch_arguments.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "record/injected/symbols.hpp"

namespace wg::injected {
namespace {

using Shapes = std::vector<std::vector<int64_t>>;

// Those that return strings are named for the ABI, so a build with the old std::string lacks them.
Shapes (*input_sizes)(const torch::RecordFunction&, bool flatten_lists) = nullptr;
std::vector<std::string> (*input_types)(const torch::RecordFunction&) = nullptr;
std::string (*value_text)(const torch::Value&, bool quoted) = nullptr;
bool (*is_tensor_list)(const torch::Value*) = nullptr;
bool (*is_integer_list)(const torch::Value*) = nullptr;
torch::ArrayRef<int64_t> (*tensor_strides)(const void*) = nullptr;

void append_list(std::string& text, size_t count, const auto& append_item) {
  text += '[';
  for (size_t i = 0; i < count; ++i) {
    if (i > 0) text += ',';
    append_item(i);
  }
  text += ']';
}

void append_sizes(std::string& text, std::span<const int64_t> sizes) {
  append_list(text, sizes.size(), [&](size_t i) { text += std::to_string(sizes[i]); });
}

// Reals are left out: no price needs them, and a learning rate would make every call a new one.
std::string scalar_text(const torch::Value& value, std::string_view type) {
  if (type == "Int") return std::to_string(value.integer);
  if (type == "Bool") return value.flag ? "True" : "False";
  return type == "ScalarList" ? value_text(value, false) : "";
}

}  // namespace

bool find_argument_functions(void* library) {
  return find(library, "_ZN5torch8profiler4impl10inputSizesERKN2at14RecordFunctionEb", input_sizes) &&
         find(library, "_ZN5torch8profiler4impl10inputTypesB5cxx11ERKN2at14RecordFunctionE", input_types) &&
         find(library, "_ZN5torch8profiler4impl11ivalueToStrB5cxx11ERKN3c106IValueEb", value_text) &&
         find(library, "_ZNK3c106IValue12isTensorListEv", is_tensor_list) &&
         find(library, "_ZNK3c106IValue9isIntListEv", is_integer_list) &&
         find(library, "_ZNK3c1010TensorImpl14strides_customEv", tensor_strides);
}

bool append_arguments(const torch::RecordFunction& op, std::string_view name, std::string& text) {
  const Shapes sizes = input_sizes(op, name == "aten::cat");
  std::vector<std::string> types = input_types(op);
  const size_t count = types.size();
  if (count == 0 || op.inputs.size != count || sizes.size() < count) return false;
  const torch::Value* inputs = op.inputs.data;
  for (size_t i = 0; i < count; ++i) {
    if (types[i] != "GenericList") continue;
    if (is_tensor_list(&inputs[i])) types[i] = "TensorList";
    if (is_integer_list(&inputs[i]) || name == "aten::convolution_backward") types[i] = "ScalarList";
  }
  // Flattening put cat's tensors in the place of their list.
  const bool is_flat = name == "aten::cat";
  const size_t shift = sizes.size() - count;
  text += '\n';
  append_list(text, count, [&](size_t i) {
    if (i > 0 || !is_flat) return append_sizes(text, sizes[i + shift]);
    append_list(text, shift + 1, [&](size_t member) { append_sizes(text, sizes[member]); });
  });
  text += '\n';
  append_list(text, count, [&](size_t i) { text.append("\"").append(types[i]).append("\""); });
  text += '\n';
  append_list(text, count, [&](size_t i) {
    const auto strides = is_flat || sizes[i].empty() ? torch::ArrayRef<int64_t>{} : tensor_strides(inputs[i].tensor);
    append_sizes(text, {strides.data, strides.size});
  });
  text += '\n';
  append_list(text, count, [&](size_t i) { text.append("\"").append(scalar_text(inputs[i], types[i])).append("\""); });
  return true;
}

}  // namespace wg::injected
