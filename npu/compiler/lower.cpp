#include "npu/compiler/lower.h"

#include <algorithm>

#include "graph/declaration.h"
#include "graph/versions.h"
#include "npu/compiler/lower/arithmetic.h"
#include "npu/compiler/lower/node.h"

namespace tosakit::npu {
namespace {

const Lowering* find_lowering(Op op) {
  for (const std::span<const Lowering> group :
       {tensor_lowerings(), elementwise_lowerings(), scaling_lowerings()}) {
    if (const auto found = std::ranges::find(group, op, &Lowering::op); found != group.end()) return &*found;
  }
  return nullptr;
}

bool is_constant(Op op) { return op == Op::constant || op == Op::const_shape; }

View add_port(Program& program, Storage::Role role, const std::string& name, const Tensor& tensor) {
  if (tensor.type() == DType::shape || tensor.type() == DType::int4)
    fail("the NPU cannot load or store {}", name_of(tensor.type()));
  View view = program.add_storage(role, name, element_type(tensor.type()), tensor.shape());
  (role == Storage::Role::input ? program.inputs : program.outputs).push_back(view.storage);
  return view;
}

// An int48 lies in 64 bits. Axis 1 of the result has their two halves.
Value as_words(const Value& x) {
  Value words = reshaped(x, {x.size(), 1});
  words.type = kInt32;
  words.offset *= 2;
  words.shape = {x.size(), 2};
  words.strides = {2 * words.strides[0], 1};
  words.range = kInt32Range;
  return words;
}

void store(const Value& x, const Value& port) {
  if (port.type != kWideSum) return copy(x, port);
  if (x.type == kWideSum && x.builder->program.storages[x.storage].role != Storage::Role::temporary)
    return copy(as_words(x), as_words(port));
  if (x.type == kWideSum) fail("its sums can need over 32 bits, which the NPU cannot store unscaled");
  const Value low = reshaped(x, {x.size(), 1});
  copy(low, sliced(as_words(port), 1, 0, 1));
  copy(shift_right(low, number(low, 31)), sliced(as_words(port), 1, 1, 1));
}

}  // namespace

Program lower(const Block& block) {
  if (const std::string feature = draft_feature(block); !feature.empty())
    fail("it uses {}, which only the TOSA 1.1 draft has", feature);
  Builder builder;
  Definitions definitions;
  for (const TensorDef& defined : block.tensors) {
    if (is_float(defined.tensor.type())) fail("it computes in floating point");

    if (defined.variable) fail("it uses a variable");
    definitions[defined.name].tensor = &defined.tensor;
  }
  for (const Operator& op : block.operators) {
    if (!is_constant(op.op) && find_lowering(op.op) == nullptr)
      fail("the NPU has nothing for {}", declaration(op.op).name);
  }
  for (const std::string& name : block.inputs) {
    const Tensor& tensor = *definitions.at(name).tensor;
    definitions[name].value = {add_port(builder.program, Storage::Role::input, name, tensor), &builder,
                               range_of(tensor.type())};
  }
  for (const Operator& op : block.operators) {
    builder.origin = op.location.empty() ? op.outputs[0] : op.location;
    Definition& result = definitions.at(op.outputs[0]);
    result.producer = &op;
    if (is_constant(op.op)) {
      result.value = constant(builder, *result.tensor);
      continue;
    }
    result.value = broadcast(find_lowering(op.op)->lower(Node(definitions, op)), result.tensor->shape());
    result.value->range = clamped(result.value->range, range_of(result.tensor->type()));
  }
  for (const std::string& name : block.outputs) {
    const Definition& output = definitions.at(name);
    const bool is_located = output.producer != nullptr && !output.producer->location.empty();
    builder.origin = is_located ? output.producer->location : name;
    store(*output.value, {add_port(builder.program, Storage::Role::output, name, *output.tensor), &builder});
  }
  fuse(builder.program);
  flatten(builder.program);
  return std::move(builder.program);
}

std::string list_lowerings() {
  std::string table = "| Operator | Needs |\n|---|---|\n";
  std::vector<std::string_view> plain;
  std::vector<std::string_view> absent;
  for (const OpDecl& decl : all_operators()) {
    const Lowering* lowering = find_lowering(decl.op);
    if (lowering != nullptr && !lowering->conditions.empty()) {
      table += text("| {} | {} |\n", decl.name, lowering->conditions);
    } else if (!is_constant(decl.op) && decl.family != Family::variable) {
      (lowering != nullptr ? plain : absent).push_back(decl.name);
    }
  }
  return text("{}| {} | nothing more |\n\nThese stay on the CPU: {}.\n", table, join(plain), join(absent));
}

}  // namespace tosakit::npu
