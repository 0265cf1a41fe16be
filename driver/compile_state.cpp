#include "driver/compile_state.h"

#include <algorithm>
#include <map>
#include <set>

#include "npu/isa/stream.h"

namespace tosakit {
namespace {

// For each variable that is used, the tensor with its last value.
std::map<std::string, std::string> rename_variables(Block& block) {
  std::map<std::string, Tensor> variables;
  std::set<std::string> taken;
  for (TensorDef& tensor : block.tensors) {
    taken.insert(tensor.name);
    if (!tensor.variable) continue;
    tensor = {tensor.name, {tensor.tensor.type(), tensor.tensor.shape()}};
    variables.emplace(tensor.name, tensor.tensor);
  }
  std::map<std::string, std::string> latest;
  const auto read = [&](std::string& name) {
    if (!variables.contains(name)) return;
    const auto [entry, is_first] = latest.try_emplace(name, name);
    if (is_first) block.inputs.push_back(name);
    name = entry->second;
  };
  const auto write = [&](std::string& name) {
    if (!variables.contains(name)) return;
    std::string version = text("{}#{}", name, taken.size());
    while (!taken.insert(version).second) version += '#';
    block.tensors.push_back({version, variables.at(name)});
    latest[name] = version;
    name = version;
  };
  std::erase_if(block.operators, [](const Operator& op) { return op.op == Op::variable; });
  for (Operator& op : block.operators) {
    if (op.op == Op::variable_read || op.op == Op::variable_write) op.op = Op::identity;
    std::ranges::for_each(op.inputs, read);
    std::ranges::for_each(op.outputs, write);
  }
  std::ranges::for_each(block.outputs, read);
  return latest;
}

}  // namespace

void expose_variables(Block& block) { rename_variables(block); }

size_t expose_as_state(Block& block) {
  const Block before{.tensors = block.tensors, .inputs = block.inputs};
  const std::map<std::string, std::string> latest = rename_variables(block);
  for (const std::string& name : std::span(block.inputs).subspan(before.inputs.size())) {
    const auto first = before.find_tensor(name)->tensor.bytes();
    if (std::ranges::count(first, std::byte{0}) != std::ssize(first)) fail_first_value(name);
    block.outputs.push_back(latest.at(name));
  }
  return block.inputs.size() - before.inputs.size();
}

void fail_first_value(std::string_view variable) {
  fail("the variable '{}' does not start at zero, and the raw format has no place for its first value",
       variable);
}

void append_copy(npu::Payload& payload, npu::ByteRange source, int64_t target) {
  npu::StreamWriter tail(*payload.accelerator);
  tail.add(npu::Wait{.for_dma = false});
  tail.add(npu::DmaOp{.source = {npu::kScratchRegion, source.begin},
                      .target = {npu::kScratchRegion, target},
                      .length = round_up<int64_t>(source.size, 16)});
  tail.add(npu::Wait{.for_dma = true});
  payload.words.pop_back();  // STOP
  std::ranges::copy(std::move(tail).finish(), std::back_inserter(payload.words));
}

}  // namespace tosakit
