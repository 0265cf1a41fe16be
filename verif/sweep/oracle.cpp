#include "verif/sweep/oracle.h"

#include <algorithm>
#include <cmath>

#include "core/block_scale.h"
#include "verif/data/values.h"
#include "verif/suite/case_reader.h"

namespace tosakit::verif {
namespace {

// The specification's rule for an output of a legal graph, if one operator computes it from inputs and
// constants.
std::optional<Criterion> criterion_of_graph(const Case& test, const CaseOutput& output) {
  const Tensor& declared = declaration_of(test, output).tensor;
  Criterion exact{.type = declared.type(), .shape = declared.shape()};
  const std::vector<const Operator*> working = working_operators(*test.graph);
  if (working.size() > 1 || (working.size() == 1 && !called_blocks(*working[0]).empty()))
    return is_float(declared.type()) ? std::nullopt : std::optional(exact);
  if (working.empty() || std::ranges::count(working[0]->outputs, output.name) == 0) return exact;
  std::vector<Tensor> inputs;
  for (const std::string& name : working[0]->inputs) {
    const auto input = std::ranges::find(test.inputs, name, &CaseInput::name);
    Tensor& tensor = inputs.emplace_back(test.graph->main().find_tensor(name)->tensor);
    if (input != test.inputs.end()) tensor.share(input->value);
  }
  return criterion_for(working[0]->op, working[0]->attributes, inputs, declared, -1,
                       test.graph->version.edition());
}

// Half the fraction bits of the graph's narrowest float, relative to the largest result.
Criterion approximate_criterion(const Graph& graph, const Tensor& declared, const Tensor& reference) {
  if (is_block_scaled(declared.type()))
    return {.mode = Mode::ulp, .type = declared.type(), .shape = declared.shape(), .ulp = 2};
  int bits = float_format(declared.type()).fraction_bits;
  for (const Block& block : graph.blocks) {
    for (const TensorDef& def : block.tensors) {
      if (is_float(def.tensor.type()) && def.tensor.type() != DType::fp8ue8m0)
        bits = std::min(bits, float_format(def.tensor.type()).fraction_bits);
    }
  }
  return {.mode = Mode::max_relative,
          .type = declared.type(),
          .shape = declared.shape(),
          .max = largest_magnitude(reference),
          .scale = std::ldexp(1.0, -bits / 2)};
}

class Oracle {
 public:
  Oracle(const Case& test, RunOptions options, const Deadline& deadline)
      : test_(test), options_(std::move(options)), deadline_(deadline) {}

  Expectation expect(size_t index) {
    const CaseOutput& output = test_.outputs[index];
    const TensorDef& def = declaration_of(test_, output);
    const Tensor& declared = def.tensor;
    const bool holds_floats = is_float(declared.type());
    if (!output.criterion && !output.recorded.empty() && !holds_floats) {
      return {{.type = declared.type(), .shape = declared.shape()},
              {read_tensor(output.recorded, *test_.graph, def)}};
    }
    // Any run shows first that the graph is legal.
    Reference reference{results(holds_floats ? Precision::reference : Precision::native)[index]};
    const std::optional<Criterion> criterion =
        output.criterion ? output.criterion : criterion_of_graph(test_, output);
    if (!criterion) return {approximate_criterion(*test_.graph, declared, reference.values), reference, true};
    if (criterion->type != declared.type() && criterion->type == block_scaled(declared.type()) &&
        index + 1 < test_.outputs.size())
      return {*criterion, {with_scales(reference.values, results(Precision::reference)[index + 1])}};
    if (criterion->type != declared.type())
      fail("'{}' is {} in the graph, and {} in meta.compliance", output.name, name_of(declared.type()),
           name_of(criterion->type));
    const bool is_drafts_product =
        criterion->mode == Mode::reduce_product && test_.graph->version.edition() == Edition::v1_1;
    if (criterion->needs_bounds() || is_drafts_product)
      reference = {results(Precision::reference)[index], results(Precision::bounds)[index]};
    return {*criterion, reference};
  }

 private:
  const std::vector<Tensor>& results(Precision precision) {
    const auto [entry, is_new] = runs_.try_emplace(precision);
    if (!is_new) return entry->second;
    RunOptions options = options_;
    options.precision = precision;
    // No system's result is computed in fp64, so these runs need not be slow to be independent.
    if (precision != Precision::native) options.target = best_target();
    entry->second = interpret(test_, options, deadline_).value();
    return entry->second;
  }

  const Case& test_;
  RunOptions options_;
  const Deadline& deadline_;
  std::map<Precision, std::vector<Tensor>> runs_;
};

// Says whether it changed anything. fp8 has no such freedom.
bool flush(Tensor& tensor) {
  if (!tensor.has_value() || !is_float(tensor.type()) || bit_width(tensor.type()) <= 8) return false;
  const double least = float_format(tensor.type()).normal_min;
  const auto is_subnormal = [least](double value) { return value != 0 && std::abs(value) < least; };
  const std::vector<double> values = tensor.reals();
  if (std::ranges::none_of(values, is_subnormal)) return false;
  tensor = tabulate(
      tensor, [&](int64_t i) { return is_subnormal(values[i]) ? std::copysign(0.0, values[i]) : values[i]; });
  return true;
}

}  // namespace

Result<std::vector<Expectation>> expectations_of(const Case& test, RunOptions options,
                                                 const Deadline& deadline) {
  return capture([&] {
    Oracle oracle(test, std::move(options), deadline);
    std::vector<Expectation> expectations;
    for (size_t index = 0; index < test.outputs.size(); ++index) expectations.push_back(oracle.expect(index));
    return expectations;
  });
}

std::optional<Case> with_subnormals_flushed(const Case& test) {
  Case flushed = test;
  Graph graph = *test.graph;
  bool changed = false;
  for (CaseInput& input : flushed.inputs) changed |= flush(input.value);
  for (Block& block : graph.blocks) {
    for (TensorDef& def : block.tensors) changed |= flush(def.tensor);
  }
  flushed.graph = std::make_shared<const Graph>(std::move(graph));
  return changed ? std::optional(std::move(flushed)) : std::nullopt;
}

}  // namespace tosakit::verif
