#include "verif/suite/case.h"

#include <algorithm>

#include "graph/declaration.h"

namespace tosakit::verif {

std::vector<Tensor> input_values(const Case& test) {
  std::vector<Tensor> values;
  for (const std::string& name : test.graph->main().inputs) {
    const auto input = std::ranges::find(test.inputs, name, &CaseInput::name);
    if (input == test.inputs.end()) fail("ifm_name lacks the graph's input '{}'", name);
    values.push_back(input->value);
  }
  return values;
}

const TensorDef& declaration_of(const Case& test, const CaseOutput& output) {
  if (const TensorDef* def = test.graph->main().find_tensor(output.name)) return *def;
  for (const Block& block : test.graph->blocks) {
    for (const TensorDef& def : block.tensors) {
      if (def.variable && (def.name == output.name || def.variable_key() == output.name)) return def;
    }
  }
  fail("the graph has no output '{}'", output.name);
}

bool has_scales_apart(const Case& test, const CaseOutput& output) {
  if (!output.criterion ||
      output.criterion->type != block_scaled(declaration_of(test, output).tensor.type()) ||
      is_block_scaled(declaration_of(test, output).tensor.type()))
    return false;
  if (&output == &test.outputs.back()) fail("no output follows '{}' with its scales", output.name);
  return true;
}

NpyLeeway leeway_for(const Graph& graph, const TensorDef& def) {
  const auto is_unsigned = [](const Operator& op) {
    return op.attributes.input_unsigned || op.attributes.output_unsigned;
  };
  return {.unsigned_range = std::ranges::any_of(graph.main().operators, is_unsigned), .descr = def.npy_descr};
}

std::vector<const Operator*> working_operators(const Graph& graph) {
  std::vector<const Operator*> found;
  for (const Operator& op : graph.main().operators) {
    if (op.op != Op::constant && op.op != Op::const_shape) found.push_back(&op);
  }
  return found;
}

std::string subject_of(const Graph& graph) {
  const std::vector<const Operator*> working = working_operators(graph);
  if (working.size() == 1) return std::string(name_of(working[0]->op));
  const std::vector<Operator>& all = graph.main().operators;
  return all.size() == 1 ? std::string(name_of(all[0].op)) : "GRAPH";
}

DType data_type_of(const Case& test) {
  if (!test.graph) return DType::unknown;
  const Block& main = test.graph->main();
  const auto is_subject = [&](const Operator& op) { return name_of(op.op) == test.op; };
  const auto op = std::ranges::find_if(main.operators, is_subject);
  std::vector<std::string> names = main.inputs;
  if (op != main.operators.end()) {
    // The first input of these two only chooses.
    const bool chooses = (op->op == Op::select || op->op == Op::cond_if) && !op->inputs.empty();
    names.assign(op->inputs.begin() + (chooses ? 1 : 0), op->inputs.end());
  }
  names.insert(names.end(), main.outputs.begin(), main.outputs.end());
  const TensorDef* def = names.empty() ? nullptr : main.find_tensor(names[0]);
  return def != nullptr ? def->tensor.type() : DType::unknown;
}

}  // namespace tosakit::verif
