#include "driver/session.h"

#include <chrono>
#include <map>
#include <set>

#include "core/printable.h"

namespace tosakit {
namespace {

using Clock = std::chrono::steady_clock;

std::string describe_at(const Block& block, size_t position) {
  Verdict place;
  locate(place, block, position);
  return printable(place.location.empty() ? place.op : text("{} from {}", place.op, place.location));
}

void for_each_custom(const Graph& graph, FunctionRef<void(const Block&, size_t)> visit) {
  for (const Block& block : graph.blocks) {
    for (size_t position = 0; position < block.operators.size(); ++position) {
      if (block.operators[position].op == Op::custom) visit(block, position);
    }
  }
}

std::vector<std::string> without_kernels(const LoadedModel& model, const CustomOps& kernels) {
  std::map<std::string_view, std::string_view> reasons;
  for (const tflite::CustomNode& node : model.custom_nodes) reasons[node.location] = node.reason;
  std::vector<std::string> lines;
  std::set<std::string> listed;
  for_each_custom(*model.graph, [&](const Block& block, size_t position) {
    const Operator& op = block.operators[position];
    const Attributes& a = op.attributes;
    if (capture([&] { return &kernels.find(a.domain_name, a.operator_name); }).ok()) return;
    const std::string line =
        printable(model.source ? text("{}: {}", op.location, reasons[op.location])
                               : text("{}: there is no kernel for '{}' of domain '{}'",
                                      describe_at(block, position), a.operator_name, a.domain_name));
    if (listed.insert(line).second) lines.push_back(line);
  });
  return lines;
}

}  // namespace

std::string LayerValue::stem() const {
  return repetition == 0 ? layer->stem : text("{}-{}", layer->stem, repetition);
}

struct Session::Recorder {
  explicit Recorder(const LoadedModel& model) : by_location(model.source != nullptr) {
    for (const ModelTensor& layer : model.layers) layers[{layer.block, layer.name}] = &layer;
  }

  void start() {
    found = {};
    counts.clear();
    last = Clock::now();
  }

  void record_layers(const Block& block, size_t position, std::span<Tensor* const> outputs) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto entry = layers.find({block.name, block.operators[position].outputs[i]});
      if (entry == layers.end()) continue;
      found.layers.push_back({entry->second, counts[entry->second->stem]++, *outputs[i]});
    }
  }

  void record_time(const Block& block, size_t position) {
    const std::chrono::duration<double> spent = Clock::now() - last;
    const Operator& op = block.operators[position];
    if (op.op != Op::constant && op.op != Op::const_shape) {
      const std::string description = by_location ? op.location : describe_at(block, position);
      const auto [entry, is_new] = counts.try_emplace(description, found.times.size());
      if (is_new) found.times.push_back({description});
      found.times[entry->second].seconds += spent.count();
    }
    last = Clock::now();
  }

  bool by_location;
  std::map<std::pair<std::string_view, std::string_view>, const ModelTensor*> layers;
  Inference found;
  std::map<std::string, size_t>
      counts;  // Of each layer's values, or else each operator's place in the times.
  Clock::time_point last;
};

Result<Session> Session::open(const LoadedModel& model, RunOptions options, Record record) {
  return capture([&] {
    return about(model.path.string(), [&] {
      if (model.add_kernels) model.add_kernels(options);
      if (const auto lines = without_kernels(model, options.custom_ops); !lines.empty()) {
        fail("{} cannot run:\n  {}", lines.size() == 1 ? "1 operator" : text("{} operators", lines.size()),
             join(lines, "\n  "));
      }
      std::shared_ptr<Recorder> recorder;
      if (record != Record::nothing) {
        recorder = std::make_shared<Recorder>(model);
        options.on_evaluated = [=](const Block& block, size_t position, std::span<Tensor* const> outputs) {
          record == Record::layers ? recorder->record_layers(block, position, outputs)
                                   : recorder->record_time(block, position);
        };
      }
      return Session(model, ModelRunner::load(model.graph, std::move(options)).value(), recorder);
    });
  });
}

Result<Inference> Session::run(std::vector<Tensor> inputs) {
  return capture([&] {
    if (recorder_) recorder_->start();
    std::vector<Tensor> outputs =
        about(model_->path.string(), [&] { return runner_.run(std::move(inputs)).value(); });
    Inference inference = recorder_ ? std::move(recorder_->found) : Inference();
    inference.outputs = std::move(outputs);
    return inference;
  });
}

std::vector<std::string> unsupported_operators(const LoadedModel& model, CustomOps kernels) {
  RunOptions options{.custom_ops = std::move(kernels)};
  if (model.add_kernels) model.add_kernels(options);
  return without_kernels(model, options.custom_ops);
}

Verdict validate(const LoadedModel& model, Features features, const Level& level) {
  return verdict_of([&] {
    RunOptions options{.level = level, .features = features};
    for_each_custom(*model.graph, [&](const Block& block, size_t position) {
      const Attributes& a = block.operators[position].attributes;
      options.custom_ops.add(a.domain_name, a.operator_name, [](const CustomCall&) { return Verdict(); });
    });
    about(model.path.string(), [&] {
      ModelRunner::load(model.graph, std::move(options)).value().validate_all_blocks().throw_unless_ok();
    });
  });
}

}  // namespace tosakit
