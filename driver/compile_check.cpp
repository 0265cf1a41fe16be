// The self-check.
#include <algorithm>
#include <cstring>
#include <random>

#include "driver/compile_partition.h"
#include "graph/declaration.h"
#include "npu/simulator/simulator.h"
#include "reference_model/model_runner.h"

namespace tosakit {
namespace {

// Inputs are drawn from each of these in turn, until TOSA defines the result.
constexpr IntegerRange kRanges[] = {{INT32_MIN, INT32_MAX},
                                    {-(1 << 24), 1 << 24},
                                    {INT16_MIN, INT16_MAX},
                                    {INT8_MIN, INT8_MAX},
                                    {0, 31},
                                    {1, 7},
                                    {0, 1},
                                    {1, 1},
                                    {0, 0}};

std::vector<Tensor> draw_inputs(const Block& block, IntegerRange wanted) {
  std::mt19937_64 random;  // NOLINT(cert-msc51-cpp): a compile must be repeatable.
  std::vector<Tensor> inputs;
  for (const std::string& name : block.inputs) {
    Tensor& input = inputs.emplace_back(block.find_tensor(name)->tensor);
    const int64_t low = std::max(wanted.min, range_of(input.type()).min);
    const uint64_t count = std::min(wanted.max, range_of(input.type()).max) - low + 1;
    input.allocate();
    const size_t size = element_size(input.type());
    for (int64_t i = 0; i < input.size(); ++i) {
      const int64_t value = low + static_cast<int64_t>((random() >> 32) * count >> 32);
      std::memcpy(input.mutable_data() + i * size, &value, size);
    }
  }
  return inputs;
}

Result<ModelRunner> load_block(const Block& block, const CompileOptions& options) {
  Graph graph{.blocks = {block}};
  graph.blocks[0].name = graph.blocks[0].region = kMainBlock;
  return ModelRunner::load(std::move(graph), {.threads = options.threads});
}

// Empty if the simulator gives what is expected.
std::string find_mismatch(npu::Simulator& simulator, const npu::MemoryPlan& plan,
                          const std::vector<Tensor>& inputs, const std::vector<Tensor>& expected,
                          size_t threads) {
  for (size_t i = 0; i < inputs.size(); ++i)
    std::ranges::copy(inputs[i].bytes(), simulator.bytes(plan.inputs[i]).begin());
  ThreadPool pool(threads);
  simulator.run(pool).throw_unless_ok();
  for (size_t i = 0; i < expected.size(); ++i) {
    const Tensor result(expected[i].type(), expected[i].shape(),
                        Buffer::copy_of(simulator.bytes(plan.outputs[i])));
    if (result == expected[i]) continue;
    int64_t at = 0;
    while (result.integer_at(at) == expected[i].integer_at(at)) ++at;
    return text("element {} of {} is {} on the NPU and {} in the interpreter",
                to_string(index_at(result.shape(), at)), plan.outputs[i].name, result.integer_at(at),
                expected[i].integer_at(at));
  }
  return {};
}

// Compiles longer and longer beginnings of the block, until one goes wrong too.
std::string find_culprit(const Block& block, const std::vector<Tensor>& inputs, CompileOptions options,
                         const BlockToStream& compile) {
  options.sram_budget.reset();
  Block beginning = block;
  beginning.operators.clear();
  for (const Operator& op : block.operators) {
    beginning.operators.push_back(op);
    beginning.outputs = op.outputs;
    if (op.inputs.empty() || !reason_against(beginning).empty()) continue;
    const NpuPartition partition = compile ? compile(beginning) : compile_alone(beginning, options);
    npu::Simulator simulator = npu::Simulator::load(partition.payload, partition.plan).value();
    const std::vector<Tensor> expected = load_block(beginning, options).value().run(inputs).value();
    if (!find_mismatch(simulator, partition.plan, inputs, expected, options.threads).empty())
      return text("; the first to differ is the {} that makes '{}'{}{}", name_of(op.op), op.outputs[0],
                  op.location.empty() ? "" : ", in ", op.location);
  }
  return "; no operator differs when the ones after it are left out";
}

void compare_runs(const Block& block, const NpuPartition& partition, const CompileOptions& options,
                  std::vector<std::string>& notes, const BlockToStream& compile) {
  npu::Simulator simulator = npu::Simulator::load(partition.payload, partition.plan).value();
  ModelRunner runner = load_block(block, options).value();
  const auto is_compared = [&](IntegerRange range) {
    const std::vector<Tensor> inputs = draw_inputs(block, range);
    Result<std::vector<Tensor>> expected = runner.run(inputs);
    if (expected.verdict().status == Status::unpredictable) return false;
    const std::string mismatch =
        find_mismatch(simulator, partition.plan, inputs, expected.value(), options.threads);
    if (!mismatch.empty()) fail("{}{}", mismatch, find_culprit(block, inputs, options, compile));
    return true;
  };
  if (std::ranges::none_of(kRanges, is_compared))
    notes.push_back(
        text("{} was checked for hazards only, since TOSA defines no result for any input that was tried",
             partition.name));
  for (const std::string& line : simulator.notes().lines())
    notes.push_back(text("{}: {}", partition.name, line));
}

}  // namespace

void check_partition(const Block& block, const NpuPartition& partition, const CompileOptions& options,
                     std::vector<std::string>& notes, const BlockToStream& compile) {
  const Verdict verdict = verdict_of([&] { compare_runs(block, partition, options, notes, compile); });
  if (!verdict.ok())
    fail("the self-check of {} failed, so nothing is written: {}", partition.name, verdict.message());
}

}  // namespace tosakit
