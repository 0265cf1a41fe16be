#include "driver/npu_arena.h"

#include <algorithm>
#include <cstring>

#include "npu/simulator/findings.h"
#include "tflite/lowering.h"

namespace tosakit {
namespace {

std::vector<TensorId> ids_of(int32_t subgraph, std::span<const int32_t> tensors) {
  std::vector<TensorId> ids;
  for (const int32_t tensor : tensors) {
    if (tensor != tflite::kNoTensor) ids.push_back({subgraph, tensor});
  }
  return ids;
}

}  // namespace

// They are the first fields of the operator's options.
std::vector<int32_t> callees_of(const tflite::Model& model, const tflite::Operation& op) {
  const int count = op.is_custom()                          ? 0
                    : op.name == "WHILE" || op.name == "IF" ? 2
                    : op.name == "CALL_ONCE"                ? 1
                                                            : 0;
  std::vector<int32_t> callees;
  for (int field = 0; field < count; ++field) {
    callees.push_back(op.options.scalar<int32_t>(field, 0));
    if (callees.back() < 0 || callees.back() >= std::ssize(model.subgraphs))
      fail("{} calls subgraph {}, which does not exist", op.name, callees.back());
  }
  return callees;
}

int64_t byte_size(const tflite::TensorInfo& tensor) {
  constexpr int64_t kBeyondAnyArena = int64_t{1} << 48;
  return std::min(element_count(tensor.shape), kBeyondAnyArena) *
         static_cast<int64_t>(element_size(tensor.type));
}

Arena::Arena(const tflite::Model& model) : model_(model), callers_lives_(model.subgraphs.size()) {
  const tflite::Metadata* metadata = model.find_metadata("OfflineMemoryAllocation");
  if (metadata == nullptr)
    fail("the model has no OfflineMemoryAllocation, which says where the NPU's tensors are");
  std::vector<int32_t> words(metadata->data.size() / sizeof(int32_t));
  if (!words.empty()) std::memcpy(words.data(), metadata->data.data(), std::span(words).size_bytes());

  // A version, the number of subgraphs, and the number of offsets come first.
  constexpr size_t kHeader = 3;
  size_t tensors = 0;
  for (const tflite::Subgraph& subgraph : model.subgraphs) tensors += subgraph.tensors.size();
  if (words.size() < kHeader + tensors || static_cast<size_t>(words[kHeader - 1]) != tensors)
    fail("the model's OfflineMemoryAllocation does not have one offset for each of its {} tensors", tensors);
  auto next = words.begin() + kHeader;
  for (int32_t subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    const auto count = std::ssize(model.subgraphs[subgraph].tensors);
    offsets_.emplace_back(next, next + count);
    next += count;
    find_lives(subgraph);
  }
  inherit_lives();
}

void Arena::find_lives(int32_t subgraph) {
  const tflite::Subgraph& graph = model_.subgraphs[subgraph];
  std::vector<Life>& lives = lives_.emplace_back(graph.tensors.size());
  for (const int32_t tensor : graph.inputs) lives[tensor].first = -1;
  for (int32_t position = 0; position < std::ssize(graph.operators); ++position) {
    const tflite::Operation& op = graph.operators[position];
    for (const TensorId input : ids_of(subgraph, op.inputs)) lives[input.tensor].last = position;
    for (const TensorId output : ids_of(subgraph, op.outputs))
      lives[output.tensor].first = std::min(lives[output.tensor].first, position);
  }
  for (const int32_t tensor : graph.outputs) lives[tensor].last = INT32_MAX;
  for (int32_t tensor = 0; tensor < std::ssize(graph.tensors); ++tensor) {
    if (!graph.tensors[tensor].is_variable) continue;
    variables_.push_back({subgraph, tensor});
    lives[tensor] = {};
  }
}

void Arena::inherit_lives() {
  std::set<int32_t> changed{0};
  std::set<int32_t> reached{0};
  while (!changed.empty()) {
    const int32_t subgraph = changed.extract(changed.begin()).value();
    const std::vector<tflite::Operation>& operators = model_.subgraphs[subgraph].operators;
    for (int32_t position = 0; position < std::ssize(operators); ++position) {
      const tflite::Operation& op = operators[position];
      const std::vector<int32_t> callees = callees_of(model_, op);
      for (size_t which = 0; which < callees.size(); ++which) {
        std::vector<TensorId> live = live_across(subgraph, position);
        // A loop's values wait in its outputs while the condition runs.
        if (op.name == "WHILE" && which == 0)
          std::ranges::copy(ids_of(subgraph, op.outputs), std::back_inserter(live));
        std::set<TensorId>& known = callers_lives_[callees[which]];
        const size_t before = known.size();
        known.insert(live.begin(), live.end());
        if (reached.insert(callees[which]).second || known.size() != before) changed.insert(callees[which]);
      }
    }
  }
}

std::optional<npu::ByteRange> Arena::bytes_of(TensorId id) const {
  const int32_t offset = offsets_[id.subgraph][id.tensor];
  const tflite::TensorInfo& tensor = model_.subgraphs[id.subgraph].tensors[id.tensor];
  if (offset < 0 || tensor.data.size() > 0) return std::nullopt;
  return npu::ByteRange{offset, byte_size(tensor)};
}

int64_t Arena::size(const std::set<TensorId>& excluded) const {
  int64_t end = 0;
  for (int32_t subgraph = 0; subgraph < std::ssize(offsets_); ++subgraph) {
    for (int32_t tensor = 0; tensor < std::ssize(offsets_[subgraph]); ++tensor) {
      const auto bytes = bytes_of({subgraph, tensor});
      if (bytes && !excluded.contains({subgraph, tensor})) end = std::max(end, bytes->end());
    }
  }
  return end;
}

std::vector<TensorId> Arena::live_across(int32_t subgraph, int32_t position) const {
  std::vector<TensorId> live(callers_lives_[subgraph].begin(), callers_lives_[subgraph].end());
  const tflite::Subgraph& graph = model_.subgraphs[subgraph];
  const auto produces = [&](int32_t tensor) {
    return std::ranges::count(graph.operators[position].outputs, tensor) != 0;
  };
  for (int32_t tensor = 0; tensor < std::ssize(lives_[subgraph]); ++tensor) {
    const Life& life = lives_[subgraph][tensor];
    if (life.first < position && position < life.last && !produces(tensor))
      live.push_back({subgraph, tensor});
  }
  // A variable is always live, but its own operator updates it, under any of the names that it has.
  std::vector<std::optional<npu::ByteRange>> updated;
  if (position >= 0) {
    for (const auto* tensors : {&graph.operators[position].inputs, &graph.operators[position].outputs}) {
      for (const TensorId id : ids_of(subgraph, *tensors)) {
        if (graph.tensors[id.tensor].is_variable) updated.push_back(bytes_of(id));
      }
    }
  }
  std::ranges::copy_if(variables_, std::back_inserter(live), [&](TensorId id) {
    return std::ranges::find(updated, bytes_of(id)) == updated.end();
  });
  return live;
}

std::string Arena::describe(TensorId id) const {
  return text("tensor {} '{}'{}", id.tensor, model_.subgraphs[id.subgraph].tensors[id.tensor].name,
              model_.subgraphs.size() > 1 ? text(" of subgraph {}", id.subgraph) : "");
}

std::vector<npu::Placement> Arena::bystanders(int32_t subgraph, int32_t position) const {
  std::vector<npu::Placement> places;
  for (const TensorId id : live_across(subgraph, position)) {
    if (const auto bytes = bytes_of(id)) places.push_back({describe(id), npu::kScratchRegion, *bytes});
  }
  return places;
}

std::vector<npu::ByteRange> Arena::cpu_writes_before(int32_t subgraph, int32_t position) const {
  const std::vector<tflite::Operation>& operators = model_.subgraphs[subgraph].operators;
  std::vector<TensorId> written;
  std::vector<int32_t> called;
  const auto add_callees = [&](const tflite::Operation& op) {
    for (const int32_t callee : callees_of(model_, op)) {
      if (std::ranges::count(called, callee) == 0) called.push_back(callee);
    }
  };
  for (--position; position >= 0 && !is_npu_operator(operators[position]); --position) {
    if (is_alias(subgraph, operators[position])) continue;
    std::ranges::copy(ids_of(subgraph, operators[position].outputs), std::back_inserter(written));
    add_callees(operators[position]);
  }
  for (size_t done = 0; done < called.size(); ++done) {
    const int32_t callee = called[done];
    for (int32_t tensor = 0; tensor < std::ssize(offsets_[callee]); ++tensor)
      written.push_back({callee, tensor});
    std::ranges::for_each(model_.subgraphs[callee].operators, add_callees);
  }
  std::vector<npu::ByteRange> ranges;
  for (const TensorId id : written) {
    if (const auto bytes = bytes_of(id)) ranges.push_back(*bytes);
  }
  return ranges;
}

bool Arena::is_alias(int32_t subgraph, const tflite::Operation& op) const {
  if (op.name != "RESHAPE" && op.name != "SQUEEZE" && op.name != "EXPAND_DIMS") return false;
  const std::vector<TensorId> inputs = ids_of(subgraph, op.inputs);
  const std::vector<TensorId> outputs = ids_of(subgraph, op.outputs);
  return !inputs.empty() && outputs.size() == 1 && bytes_of(inputs[0]) == bytes_of(outputs[0]);
}

void Arena::expect_apart(TensorId written, TensorId live) const {
  const auto target = bytes_of(written);
  const auto other = bytes_of(live);
  if (written == live || !target || !other || !target->overlaps(*other)) return;
  npu::hazard(npu::Hazard::arena_overlap, "{} is written to arena bytes {}..{} while {} is live in {}..{}",
              describe(written), target->begin, target->end() - 1, describe(live), other->begin,
              other->end() - 1);
}

// The tensors are copied one by one, so a target may take the place of a source that is done with.
void Arena::check_copy(std::span<const TensorId> sources, std::span<const TensorId> targets) const {
  for (size_t i = 0; i < std::min(sources.size(), targets.size()); ++i) {
    if (bytes_of(sources[i]) == bytes_of(targets[i])) continue;
    for (const TensorId source : sources.subspan(i)) expect_apart(targets[i], source);
  }
}

void Arena::check_operator(int32_t subgraph, int32_t position) const {
  const tflite::Operation& op = model_.subgraphs[subgraph].operators[position];
  const std::vector<TensorId> inputs = ids_of(subgraph, op.inputs);
  const std::vector<TensorId> outputs = ids_of(subgraph, op.outputs);
  if (is_alias(subgraph, op)) return;

  const std::vector<int32_t> callees = callees_of(model_, op);
  std::vector<TensorId> live = live_across(subgraph, position);
  live.insert(live.end(), outputs.begin(), outputs.end());
  if (callees.empty()) live.insert(live.end(), inputs.begin(), inputs.end());
  for (const TensorId output : outputs) {
    for (const TensorId other : live) expect_apart(output, other);
  }
  if (callees.size() < 2 || inputs.empty()) return;

  const auto inputs_of = [&](int32_t callee) { return ids_of(callee, model_.subgraphs[callee].inputs); };
  const auto outputs_of = [&](int32_t callee) { return ids_of(callee, model_.subgraphs[callee].outputs); };
  if (op.name == "WHILE") {
    check_copy(inputs, inputs_of(callees[0]));
    check_copy(inputs, outputs);
    check_copy(outputs, inputs_of(callees[1]));
    check_copy(outputs_of(callees[1]), outputs);
    return;
  }
  for (const int32_t branch : callees) {
    check_copy(std::span(inputs).subspan(1), inputs_of(branch));
    check_copy(outputs_of(branch), outputs);
  }
}

void Arena::check() const {
  for (int32_t subgraph = 0; subgraph < std::ssize(model_.subgraphs); ++subgraph) {
    const tflite::Subgraph& graph = model_.subgraphs[subgraph];
    about(text("the inputs of subgraph {}", subgraph), [&] {
      std::vector<TensorId> live = live_across(subgraph, -1);
      for (const TensorId input : ids_of(subgraph, graph.inputs)) {
        for (const TensorId other : live) expect_apart(input, other);
        if (lives_[subgraph][input.tensor].last >= 0) live.push_back(input);
      }
    });
    for (int32_t position = 0; position < std::ssize(graph.operators); ++position) {
      if (is_npu_operator(graph.operators[position])) continue;
      about(tflite::describe_operator(model_, subgraph, position),
            [&] { check_operator(subgraph, position); });
    }
  }
}

}  // namespace tosakit
