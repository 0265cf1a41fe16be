// Comparisons, selection and logic.
#include "tflite/lower/node.h"

namespace tosakit::tflite {
namespace {

// Quantized inputs are compared as real numbers with 8 fraction bits, but int16 mostly as it is stored.
Value comparable(const Node& node, size_t index, Op op) {
  Value x = node.input(index);
  if (is_float(x.type)) return x;
  const bool as_stored = x.type == DType::int16 && (op != Op::equal || !node.is_litert());
  if (as_stored || !node.is_quantized(0) || !node.is_quantized(1)) return widened(x, node.type());
  const Affine in = node.input_affine(index);
  return rescale(shifted_up(x, in.zero_point, 8), {.scales = {scale_of(in.scale)}, .bound = 1 << 24});
}

enum class Form : uint8_t { plain, swapped, negated };

template <Op kOp, Form kForm = Form::plain>
void compare(Node& node) {
  node.expect_type(1, node.type());
  const size_t first = kForm == Form::swapped ? 1 : 0;
  const Value a = comparable(node, first, kOp);
  const Value result = binary(kOp, a, comparable(node, 1 - first, kOp));
  node.set_output(kForm == Form::negated ? negation(result) : result);
}

template <Op kOp>
void combine(Node& node) {
  node.set_output(binary(kOp, node.input(0), node.input(1)));
}

void logical_not(Node& node) { node.set_output(negation(node.input())); }

void choose(Node& node, const Value& condition) {
  node.expect_type(0, Type::boolean);
  node.expect_type(2, node.type(1));
  node.set_output(select(condition, node.input(1), node.input(2)));
}

void select_v2(Node& node) { choose(node, node.input()); }

// Here a vector of conditions runs along the first axis.
void select_v1(Node& node) {
  const Value condition = node.input();
  const int64_t rank = node.input(1).rank();
  const bool by_row = condition.rank() == 1 && rank > 1;
  choose(node, by_row ? reshape(condition, with_dim(Shape(rank, 1), 0, condition.size())) : condition);
}

constexpr OperatorRule kRules[] = {
    {"EQUAL", compare<Op::equal>, kNumbers | kBool},
    {"GREATER", compare<Op::greater>, kNumbers},
    {"GREATER_EQUAL", compare<Op::greater_equal>, kNumbers},
    {"LESS", compare<Op::greater, Form::swapped>, kNumbers},
    {"LESS_EQUAL", compare<Op::greater_equal, Form::swapped>, kNumbers},
    {"LOGICAL_AND", combine<Op::logical_and>, kBool},
    {"LOGICAL_NOT", logical_not, kBool},
    {"LOGICAL_OR", combine<Op::logical_or>, kBool},
    {"NOT_EQUAL", compare<Op::equal, Form::negated>, kNumbers | kBool},
    {"SELECT", select_v1, kNumbers | kBool, 1},
    {"SELECT_V2", select_v2, kNumbers | kBool, 1},
};

}  // namespace

OperatorRules logic_rules() { return kRules; }

}  // namespace tosakit::tflite
