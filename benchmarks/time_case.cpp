// Times a case through the C++ interface, and the machine's limits, for `python -m benchmarks`.
#include <chrono>
#include <cstring>

#include "cases/test_case.h"
#include "kernels/dot_lanes.h"
#include "reference_model/run_context.h"
#include "serialization/tosa_serialization_handler.h"
#include "tools/cli/run_flags.h"

namespace tosakit {
namespace {

struct Arguments {
  CaseSource source;
  RunOptions options;
  bool precise = false;
  bool rates = false;
  uint64_t milliseconds = 20;
};

// The least time of at least three calls, in milliseconds.
double best_time(double budget, FunctionRef<void()> work) {
  double best = 1e30;
  for (int calls = 0; calls < 3 || budget > 0; ++calls) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double, std::milli> spent = std::chrono::steady_clock::now() - start;
    best = std::min(best, spent.count());
    budget -= spent.count();
  }
  return best;
}

Tensor zero_bytes(size_t size) { return Tensor::zeros(DType::int8, {static_cast<int64_t>(size)}); }

// Multiply-adds in a millisecond, with every operand in the first-level cache.
double multiply_add_rate(Target target, LaneFormat format, size_t terms_in_lane) {
  constexpr size_t kRows = 24;
  constexpr size_t kDepth = 64;
  constexpr int kCalls = 100;
  const DotLanes kernels = find_dot_lanes(target, format);
  const size_t channels = 4 * kernels.lanes;
  const Tensor zeros = zero_bytes(1 << 16);
  Tensor sums = zero_bytes(1 << 16);
  const std::vector<ptrdiff_t> starts(kRows);
  const GemmTile tile{zeros.data(),        starts,        std::span(starts).first(1), kDepth,
                      zeros.data(),        kernels.lanes, kDepth * kernels.lanes,     zeros.data(),
                      sums.mutable_data(), channels};
  return static_cast<double>(kCalls * kRows * kDepth * channels * terms_in_lane) / best_time(20, [&] {
           for (int call = 0; call < kCalls; ++call) kernels.gemm(tile);
         });
}

std::string rates(Target target) {
  const double pairs = multiply_add_rate(target, LaneFormat::int16_pairs, 2);
  return text(R"({{"target": "{}", "int8": {}, "fp32": {}, "fp64": {}}})", name_of(target),
              has_vnni(target) ? multiply_add_rate(target, LaneFormat::int8_quads, 4) : pairs,
              multiply_add_rate(target, LaneFormat::fp32, 1), multiply_add_rate(target, LaneFormat::fp64, 1));
}

std::string times(const Arguments& arguments) {
  const TestCase test = open_case(arguments.source).value();
  ModelRunner runner =
      ModelRunner::load(TosaSerializationHandler::load_file(test.graph).value(), arguments.options).value();
  std::vector<Tensor> inputs = read_case_inputs(runner, test);
  size_t traffic = 0;
  for (Tensor& input : inputs) {  // Arm's model, too, widens its inputs as it reads them.
    if (arguments.precise && is_float(input.type())) input = converted(input, DType::fp64, best_target());
    traffic += input.byte_size();
  }
  for (const Tensor& output : runner.run(inputs).value()) traffic += output.byte_size();

  const auto budget = static_cast<double>(arguments.milliseconds);
  const double run = best_time(budget, [&] { runner.run(inputs).value(); });
  // A copy that reads and writes as many bytes as the inputs and outputs have.
  const Tensor source = zero_bytes(traffic / 2);
  Tensor target = zero_bytes(traffic / 2);
  const double copy = best_time(2, [&] { std::memcpy(target.mutable_data(), source.data(), traffic / 2); });
  return text(R"({{"run_ms": {}, "memcpy_ms": {}}})", run, copy);
}

}  // namespace
}  // namespace tosakit

int main(int argc, char** argv) {
  using namespace tosakit;
  Arguments arguments;
  const Command command("time_case", "Prints the least time of one run of a case, as JSON.");
  command.text("--test_desc", "FILE", "The test descriptor", arguments.source.descriptor);
  command.flag("--precise", "Compute floats in fp64", arguments.precise);
  command.flag("--rates", "Print the multiply-adds in a millisecond instead", arguments.rates);
  command.number("--milliseconds", "How long to repeat the run (default: 20)", arguments.milliseconds);
  add_run_flags(command, arguments.options);
  command.action([&] {
    if (arguments.precise) arguments.options.precision = Precision::precise;
    return verdict_of(
        [&] { print((arguments.rates ? rates(arguments.options.target) : times(arguments)) + '\n'); });
  });
  return command.main(argc, argv);
}
