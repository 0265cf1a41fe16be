// Partitions the subgraphs of a .tflite. An operator is on the NPU whole or not at all.
#include "driver/compile_tflite.h"

#include <algorithm>
#include <map>

#include "driver/compile_state.h"
#include "driver/npu_arena.h"
#include "graph/builder.h"
#include "npu/compiler/partition.h"
#include "tflite/reader.h"

namespace tosakit {
namespace {

using Tensors = std::vector<int32_t>;

bool is_in(const Tensors& tensors, int32_t tensor) {
  return std::ranges::find(tensors, tensor) != tensors.end();
}

// The lowering makes an int64 an int32. The result of ARG_MAX is never negative, so its upper half is 0.
void widen_output(Block& block, size_t index) {
  const std::string narrow = block.outputs[index];
  const int64_t size = block.find_tensor(narrow)->tensor.size();
  BlockBuilder added;
  const auto name = [&](std::string_view part) { return text("{}#{}{}", narrow, part, index); };
  const auto shape = [&](const Shape& values, std::string_view part) {
    return added.constant(Tensor::of(DType::shape, {std::ssize(values)}, values), name(part));
  };
  const std::string column = added.add(Op::reshape, {narrow, shape({size, 1}, "shape")}, DType::int32,
                                       {size, 1}, {}, name("column"));
  const std::string zero = added.constant(Tensor::zeros(DType::int32, {1}), name("zero"));
  block.outputs[index] = added.add(Op::pad, {column, shape({0, 0, 0, 1}, "padding"), zero}, DType::int32,
                                   {size, 2}, {}, name("int64"));
  std::ranges::move(added.block().tensors, std::back_inserter(block.tensors));
  std::ranges::move(added.block().operators, std::back_inserter(block.operators));
}

class SubgraphCompiler {
 public:
  SubgraphCompiler(const tflite::Model& model, int32_t index, const CompileOptions& options)
      : model_(model),
        index_(index),
        graph_(model.subgraphs[index]),
        options_(options),
        writers_(graph_.tensors.size()),
        readers_(graph_.tensors.size()) {
    for (size_t position = 0; position < graph_.operators.size(); ++position) {
      for (const int32_t tensor : graph_.operators[position].outputs) writers_[tensor].push_back(position);
      for (const int32_t tensor : graph_.operators[position].inputs) {
        if (tensor != tflite::kNoTensor) readers_[tensor].push_back(position);
      }
    }
  }

  std::vector<npu::Task> place(std::vector<PlacedOperator>& placed) const {
    std::vector<npu::Task> tasks;
    std::optional<size_t> last_effect;
    for (const tflite::Operation& op : graph_.operators) {
      if (is_npu_operator(op)) fail("it is already compiled");
      const size_t position = tasks.size();
      const std::string reason = verdict_of([&] { expect_support(position); }).detail;
      placed.push_back({op.name,
                        text("{}{} version {}", op.is_custom() ? "custom " : "", op.name, op.version),
                        describe(position), reason, static_cast<int64_t>(position)});
      npu::Task& task = tasks.emplace_back(npu::Task{reason.empty()});
      for (const int32_t tensor : op.inputs) {
        if (tensor != tflite::kNoTensor)
          std::ranges::copy_if(writers_[tensor], std::back_inserter(task.after),
                               [&](size_t writer) { return writer < position; });
      }
      if (!has_effects(op)) continue;
      if (last_effect) task.after.push_back(*last_effect);
      last_effect = position;
    }
    return tasks;
  }

  [[nodiscard]] CompiledSubgraph group(std::span<const npu::Task> tasks) const {
    CompiledSubgraph compiled;
    for (const npu::Group& group : choose_turns(graph_, tasks)) {
      if (group.on_npu) {
        auto [inputs, outputs] = boundary_of(group.tasks);
        const Tensors states = states_of(group.tasks);
        PartitionDraft draft(lower(group.tasks, inputs, outputs), states.size());
        inputs.insert(inputs.end(), states.begin(), states.end());
        compiled.operators.push_back({0, std::move(draft), inputs, outputs});
        continue;
      }
      for (const size_t position : group.tasks) {
        const tflite::Operation& op = graph_.operators[position];
        compiled.operators.push_back({static_cast<int32_t>(position), {}, op.inputs, op.outputs});
      }
    }
    return compiled;
  }

  // The variable tensors in which the operators keep their state.
  [[nodiscard]] Tensors states_of(std::span<const size_t> positions) const {
    Tensors states;
    for (const size_t position : positions) {
      std::ranges::copy_if(
          graph_.operators[position].inputs, std::back_inserter(states),
          [&](int32_t tensor) { return tensor != tflite::kNoTensor && graph_.tensors[tensor].is_variable; });
    }
    return states;
  }

  // The operators as a model of their own, lowered to TOSA. Their state follows the inputs, and the outputs.
  [[nodiscard]] Block lower(std::span<const size_t> positions, const Tensors& inputs,
                            const Tensors& outputs) const {
    tflite::Model part{.subgraphs = {{}}};
    tflite::Subgraph& graph = part.subgraphs[0];
    std::map<int32_t, int32_t> numbers{{tflite::kNoTensor, tflite::kNoTensor}};
    const auto renumber = [&](Tensors tensors) {
      for (int32_t& tensor : tensors) {
        const auto [entry, is_new] = numbers.try_emplace(tensor, graph.tensors.size());
        if (is_new) graph.tensors.push_back(graph_.tensors[tensor]);
        tensor = entry->second;
      }
      return tensors;
    };
    graph.inputs = renumber(inputs);
    graph.outputs = renumber(outputs);
    for (const int32_t state : renumber(states_of(positions))) {
      graph.inputs.push_back(state);
      graph.outputs.push_back(state);
    }
    std::map<std::string, std::string> locations;
    for (const size_t position : positions) {
      tflite::Operation op = graph_.operators[position];
      for (Tensors* tensors : {&op.inputs, &op.outputs, &op.intermediates}) *tensors = renumber(*tensors);
      graph.operators.push_back(std::move(op));
      locations[tflite::describe_operator(part, 0, static_cast<int32_t>(graph.operators.size() - 1))] =
          describe(position);
    }
    tflite::Lowered lowered = tflite::lower(part, {.release = options_.release, .keeps_state = false});
    if (!lowered.custom_nodes.empty()) throw_failure(lowered.custom_nodes[0].reason);
    Block& block = lowered.graph.blocks[0];
    for (Operator& op : block.operators) op.location = locations[op.location];
    for (size_t i = 0; i < outputs.size(); ++i) {
      const tflite::TensorInfo& declared = graph_.tensors[outputs[i]];
      if (element_count(declared.shape) != element_count(lowered.outputs[i].shape))
        fail("its output is declared as {}, but comes to {}", to_string(declared.shape),
             to_string(lowered.outputs[i].shape));
      if (declared.type == tflite::Type::int64) widen_output(block, i);
    }
    return std::move(block);
  }

 private:
  [[nodiscard]] std::string describe(size_t position) const {
    return tflite::describe_operator(model_, index_, static_cast<int32_t>(position));
  }

  static Tensors operands_of(const tflite::Operation& op) {
    Tensors operands = op.inputs;
    operands.insert(operands.end(), op.outputs.begin(), op.outputs.end());
    std::erase(operands, tflite::kNoTensor);
    return operands;
  }

  // That other operators can see.
  [[nodiscard]] bool has_shared_state(const tflite::Operation& op) const {
    return std::ranges::any_of(operands_of(op), [&](int32_t tensor) {
      const tflite::TensorInfo& info = graph_.tensors[tensor];
      const bool is_private = op.name.ends_with("LSTM") && readers_[tensor].size() == 1 &&
                              writers_[tensor].empty() && !is_in(graph_.inputs, tensor) &&
                              !is_in(graph_.outputs, tensor);
      return (info.is_variable && !is_private) || info.type == tflite::Type::resource ||
             writers_[tensor].size() + (is_in(graph_.inputs, tensor) ? 1 : 0) > 1;
    });
  }

  [[nodiscard]] bool has_effects(const tflite::Operation& op) const {
    return op.is_custom() || op.outputs.empty() || op.name.starts_with("RANDOM") || has_shared_state(op) ||
           !callees_of(model_, op).empty();
  }

  void expect_support(size_t position) const {
    using enum tflite::Type;
    const tflite::Operation& op = graph_.operators[position];
    if (const std::string reason = options_.reason_to_ignore(op.name); !reason.empty()) throw_failure(reason);
    if (op.is_custom()) fail("it is a custom operator");
    if (!callees_of(model_, op).empty()) fail("the NPU has no control flow");
    const Tensors operands = operands_of(op);
    for (const int32_t tensor : operands) {
      if (std::ranges::count(std::array{float16, bfloat16, float32, float64}, graph_.tensors[tensor].type) !=
          0)
        fail("it computes in floating point");
    }
    if (op.name.ends_with("LSTM") && graph_.tensors[operands.at(0)].type == int8 &&
        options_.release != tflite::Release::micro_lstm)
      fail(
          "TFLite's int8 LSTM has another tanh and sigmoid than the NPU; `--match micro-lstm` takes TFLite "
          "Micro's, which the NPU has");
    if (has_effects(op)) fail("it keeps state between runs");
    for (const int32_t tensor : operands) {
      const tflite::TensorInfo& info = graph_.tensors[tensor];
      const bool is_index = op.name.starts_with("ARG_M") && info.type == int64 && is_in(op.outputs, tensor);
      if (!info.data && !is_index &&
          std::ranges::count(std::array{int8, uint8, int16, int32, boolean}, info.type) == 0)
        fail("the NPU has no {}", name_of(info.type));
    }
    const std::array alone{position};
    const std::string reason = reason_against(lower(alone, boundary_of(alone).first, op.outputs));
    if (!reason.empty()) throw_failure(reason);
  }

  // The tensors that come in, and those that go out or that nothing reads. `positions` is in order.
  [[nodiscard]] std::pair<Tensors, Tensors> boundary_of(std::span<const size_t> positions) const {
    const auto is_outside = [&](size_t position) { return !std::ranges::binary_search(positions, position); };
    Tensors inputs;
    Tensors outputs;
    for (const size_t position : positions) {
      const tflite::Operation& op = graph_.operators[position];
      for (const int32_t tensor : op.inputs) {
        if (tensor == tflite::kNoTensor || graph_.tensors[tensor].data ||
            graph_.tensors[tensor].is_variable || element_count(graph_.tensors[tensor].shape) == 0)
          continue;
        if (std::ranges::all_of(writers_[tensor], is_outside) && !is_in(inputs, tensor))
          inputs.push_back(tensor);
      }
      for (const int32_t tensor : op.outputs) {
        if (is_in(graph_.outputs, tensor) || readers_[tensor].empty() ||
            std::ranges::any_of(readers_[tensor], is_outside))
          outputs.push_back(tensor);
      }
    }
    return {inputs, outputs};
  }

  const tflite::Model& model_;
  int32_t index_;
  const tflite::Subgraph& graph_;
  const CompileOptions& options_;
  std::vector<std::vector<size_t>> writers_;  // For each tensor.
  std::vector<std::vector<size_t>> readers_;
};

void compile_to_raw(const tflite::Model& source, const CompileOptions& options, Compilation& result) {
  expect_all_on_npu(result);
  const tflite::Subgraph& main = source.subgraphs[0];
  std::vector<size_t> all(main.operators.size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = i;
  std::vector<Tensor> outputs;
  outputs.reserve(main.outputs.size());
  for (const int32_t tensor : main.outputs) outputs.emplace_back(DType::int8, main.tensors[tensor].shape);
  const SubgraphCompiler compiler(source, 0, options);
  const Tensors states = compiler.states_of(all);
  for (const int32_t state : states) {
    const tflite::TensorInfo& info = main.tensors[state];
    if (info.data || std::ranges::any_of(info.quantization.zero_points, std::identity()))
      fail_first_value(info.name);
  }
  compile_raw(compiler.lower(all, main.inputs, main.outputs), states.size(), outputs, options, result);
}

// The self-check reads the file back, so that it sees what a user's firmware will.
void write_and_check(const Buffer& file, const tflite::Model& source, CompiledModel model,
                     const CompileOptions& options, Compilation& result) {
  plan_arena(source, options, model, result);
  for (CompiledSubgraph& subgraph : model.subgraphs) {
    for (CompiledOperator& op : subgraph.operators) {
      if (op.draft) op.payload = npu::write_payload(op.draft->make_payload(options, model.constants));
    }
  }
  result.file = write_compiled_model(file, source, model);
  const tflite::Model written = tflite::read_model(result.file);
  about("the self-check of the arena failed, so nothing is written", [&] { Arena(written).check(); });
  result.program = find_npu_program(written);
  result.program.arena_size = model.arena_size;
  for (NpuPartition partition : result.program.partitions) {
    const PartitionDraft& draft = *model.subgraphs[partition.subgraph].operators[partition.position].draft;
    // The reader excuses some outputs from being written, as Vela needs. We write all.
    partition.plan.outputs.clear();
    for (const int32_t tensor : written.subgraphs[partition.subgraph].operators[partition.position].outputs)
      partition.plan.outputs.push_back(partition.outputs.at(tensor));
    std::ranges::copy(std::span(partition.plan.inputs).last(draft.ports.states),
                      std::back_inserter(partition.plan.outputs));
    check_partition(draft.block, partition, options, result.notes);
  }
}

}  // namespace

Result<Compilation> compile_tflite(const Buffer& file, const CompileOptions& options) {
  return capture([&] {
    const tflite::Model source = tflite::read_model(file);
    Compilation result{.format = options.format.value_or(OutputFormat::tflite)};
    if (result.format == OutputFormat::tosa)
      return compile_graph(tflite::lower(source, {.release = options.release}).graph, options).value();
    if (options.separate_io && result.format != OutputFormat::raw)
      fail("only the raw format can have separate I/O regions");
    CompiledModel model;
    for (int32_t index = 0; index < std::ssize(source.subgraphs); ++index) {
      const SubgraphCompiler compiler(source, index, options);
      const std::vector<npu::Task> tasks = compiler.place(result.operators);
      if (!options.check_only && result.format == OutputFormat::tflite)
        model.subgraphs.push_back(compiler.group(tasks));
    }
    if (options.check_only) return result;
    result.format == OutputFormat::raw ? compile_to_raw(source, options, result)
                                       : write_and_check(file, source, std::move(model), options, result);
    return result;
  });
}

}  // namespace tosakit
