#include "driver/npu_model.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "core/printable.h"
#include "driver/compile_custom_op.h"
#include "driver/npu_archive.h"
#include "driver/npu_arena.h"
#include "driver/npu_session.h"

namespace tosakit {
namespace {

// Where the operands of one CUSTOM operator lie. A constant input has no place.
struct Binding {
  size_t partition;
  std::vector<std::optional<npu::Placement>> inputs;
  std::vector<npu::Placement> outputs;
};

// By the operator's location.
using Bindings = std::map<std::string, Binding>;

// The graph holds an int64 of a .tflite as an int32.
bool is_narrowed(const Tensor& tensor, std::span<const std::byte> bytes, const npu::Placement& place) {
  if (tensor.byte_size() == bytes.size()) return false;
  if (tensor.type() != DType::int32 || 2 * tensor.byte_size() != bytes.size())
    fail("{} was compiled for {} bytes, but is now {}", place.name, bytes.size(), describe(tensor));
  return true;
}

void store(const Tensor& tensor, npu::Simulator& simulator, const npu::Placement& place) {
  const std::span<std::byte> bytes = simulator.bytes(place);
  const Tensor source = is_narrowed(tensor, bytes, place)
                            ? Tensor::of(DType::int48, tensor.shape(), tensor.integers())
                            : tensor;
  std::ranges::copy(source.bytes(), bytes.begin());
}

void fetch(Tensor& tensor, npu::Simulator& simulator, const npu::Placement& place) {
  const std::span<std::byte> bytes = simulator.bytes(place);
  if (!is_narrowed(tensor, bytes, place)) {
    std::ranges::copy(bytes, tensor.mutable_data());
    return;
  }
  const Tensor wide(DType::int48, tensor.shape(), Buffer::copy_of(bytes));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (!range_of(DType::int32).contains(wide.integer_at(i)))
      fail("{} has a value beyond 32 bits", place.name);
    tensor.set_integer(i, wide.integer_at(i));
  }
}

// What the sessions of one model have found. They may run on different threads.
class Findings {
 public:
  void add(const NpuSession& session) {
    const std::vector<std::string> lines = session.notes();
    const std::scoped_lock lock(mutex_);
    for (const std::string& line : lines) {
      if (std::ranges::count(notes_, line) == 0) notes_.push_back(line);
    }
    arena_verdict_ = session.arena_verdict();
  }

  [[nodiscard]] std::vector<std::string> notes() const {
    const std::scoped_lock lock(mutex_);
    return notes_;
  }

  [[nodiscard]] Verdict arena_verdict() const {
    const std::scoped_lock lock(mutex_);
    return arena_verdict_;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> notes_;
  Verdict arena_verdict_;
};

class NpuKernel {
 public:
  NpuKernel(const NpuProgram& program, Bindings bindings, const RunOptions& options,
            std::shared_ptr<Findings> findings)
      : session_(program, options.target),
        bindings_(std::move(bindings)),
        pool_(options.threads),
        findings_(std::move(findings)) {
    findings_->add(session_);
  }

  void run(const CustomCall& call, const NpuObserver& observe) {
    const Binding& binding = bindings_.at(call.op.location);
    npu::Simulator& simulator = session_.simulator(binding.partition);
    for (size_t i = 0; i < binding.inputs.size(); ++i) {
      if (binding.inputs[i]) store(*call.inputs[i], simulator, *binding.inputs[i]);
    }
    const size_t known = simulator.notes().size();
    if (observe) observe(binding.partition, simulator, false);
    simulator.run(pool_).throw_unless_ok();
    if (observe) observe(binding.partition, simulator, true);
    if (simulator.notes().size() != known) findings_->add(session_);
    for (size_t i = 0; i < binding.outputs.size(); ++i)
      fetch(*call.outputs[i], simulator, binding.outputs[i]);
  }

 private:
  NpuSession session_;
  Bindings bindings_;
  ThreadPool pool_;
  std::shared_ptr<Findings> findings_;
};

void add_hooks(LoadedModel& model, NpuProgram found, const Bindings& bindings,
               std::string_view domain = tflite::kCustomDomain) {
  const auto program = model.npu = std::make_shared<const NpuProgram>(std::move(found));
  const auto findings = std::make_shared<Findings>();
  const auto observer = model.npu_observer = std::make_shared<NpuObserver>();
  model.add_kernels = [=](RunOptions& options) {
    const auto kernel = std::make_shared<NpuKernel>(*program, bindings, options, findings);
    options.custom_ops.add(std::string(domain), std::string(kNpuOperatorName),
                           [kernel, observer](const CustomCall& call) {
                             return verdict_of([&] { kernel->run(call, *observer); });
                           });
  };
  model.notes = [findings] { return findings->notes(); };
  model.late_verdict = [findings, path = model.path] {
    return verdict_of([&] { about(path.string(), [&] { findings->arena_verdict().throw_unless_ok(); }); });
  };
}

// A tensor that several partitions write has its value only after the last of them.
void drop_unfinished_layers(LoadedModel& model) {
  std::map<std::pair<std::string, std::string>, size_t> producers;
  for (const ModelTensor& layer : model.layers) ++producers[{layer.block, layer.stem}];
  std::vector<ModelTensor> finished;
  for (ModelTensor& layer : model.layers) {
    if (--producers[{layer.block, layer.stem}] == 0) finished.push_back(std::move(layer));
  }
  model.layers = std::move(finished);
}

// The file does not say whether a tensor is signed, but the operations that first read it or last write it
// do.
bool is_uint8(const std::vector<npu::Step>& steps, const npu::Placement& place, bool is_output) {
  std::optional<npu::ElementType> type;
  for (const npu::Step& step : steps) {
    const auto* op = std::get_if<npu::KernelOp>(&step.operation);
    if (op == nullptr) continue;
    for (const npu::FeatureMap* map : is_output ? std::vector{&op->ofm} : std::vector{&op->ifm, &op->ifm2}) {
      if (map->region == place.region && place.bytes.overlaps({map->base[0], 1}) && (is_output || !type))
        type = map->type;
    }
  }
  return type == npu::ElementType{1, false};
}

}  // namespace

void attach_npu(LoadedModel& model) {
  NpuProgram program = find_npu_program(*model.source);
  if (program.partitions.empty()) return;
  Bindings bindings;
  for (const tflite::CustomNode& node : model.custom_nodes) {
    const auto partition = std::ranges::find_if(program.partitions, [&](const NpuPartition& known) {
      return known.subgraph == node.subgraph && known.position == node.position;
    });
    if (partition == program.partitions.end()) continue;
    Binding& binding =
        bindings[node.location] = {static_cast<size_t>(partition - program.partitions.begin())};
    for (const int32_t tensor : node.inputs) {
      const auto place = partition->inputs.find(tensor);
      binding.inputs.push_back(place == partition->inputs.end() ? std::nullopt
                                                                : std::optional(place->second));
    }
    for (const int32_t tensor : node.outputs) binding.outputs.push_back(partition->outputs.at(tensor));
  }
  drop_unfinished_layers(model);
  add_hooks(model, std::move(program), bindings);
}

void attach_npu_to_graph(LoadedModel& model) {
  NpuProgram program = find_npu_program(*model.graph);
  if (program.partitions.empty()) return;
  Bindings bindings;
  for (const NpuPartition& partition : program.partitions) {
    const npu::MemoryPlan& plan = partition.plan;
    const Binding binding{bindings.size(), {plan.inputs.begin(), plan.inputs.end()}, plan.outputs};
    if (!bindings.emplace(partition.name, binding).second)
      fail("two partitions have the location '{}'", printable(partition.name));
  }
  add_hooks(model, std::move(program), bindings, kPartitionDomain);
}

LoadedModel model_from_archive(const ModelFile& file) {
  NpuArchive archive = read_npu_archive(file.bytes);
  const NpuPartition& partition = archive.program.partitions[0];
  const npu::MemoryPlan& plan = partition.plan;
  Block main{.name = std::string(kMainBlock)};
  const auto declare = [&](std::string_view role, const std::vector<Tensor>& tensors,
                           std::vector<std::string>& names) {
    for (const Tensor& tensor : tensors) {
      names.push_back(text("{}{}", role, names.size()));
      main.tensors.push_back({.name = names.back(), .tensor = tensor});
    }
  };
  declare("input", archive.inputs, main.inputs);
  declare("output", archive.outputs, main.outputs);
  Operator& op =
      main.operators.emplace_back(Operator{.op = Op::custom, .inputs = main.inputs, .outputs = main.outputs});
  op.attributes.domain_name = tflite::kCustomDomain;
  op.attributes.operator_name = kNpuOperatorName;
  Graph graph;
  graph.blocks.push_back(std::move(main));
  LoadedModel model = model_from_graph(std::move(graph));

  const std::vector<npu::Step> steps =
      npu::decode_stream(partition.payload.words, *partition.payload.accelerator);
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    if (model.inputs[i].type == DType::int8 && is_uint8(steps, plan.inputs[i], false))
      model.inputs[i].descr = "|u1";
  }
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    if (model.outputs[i].type == DType::int8 && is_uint8(steps, plan.outputs[i], true))
      model.outputs[i].descr = "|u1";
  }
  model.path = file.name;
  model.layers.clear();
  const Binding binding{
      0, {plan.inputs.begin(), plan.inputs.begin() + std::ssize(model.inputs)}, plan.outputs};
  add_hooks(model, std::move(archive.program), {{"", binding}});
  return model;
}

}  // namespace tosakit
