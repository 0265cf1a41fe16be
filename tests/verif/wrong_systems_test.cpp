// Systems with one mistake each, of the kinds that real ones have had. The default suite must catch them all.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "default_suite.h"
#include "verif/data/values.h"
#include "verif/sweep/shrink.h"

namespace tosakit::verif {
namespace {

// The one operator of a case, open to change.
struct Subject {
  Subject(Case& test, Graph& graph) : op(graph.blocks[0].operators.back()), a(op.attributes), graph(graph) {
    for (const std::string& name : op.inputs) {
      const auto input = std::ranges::find(test.inputs, name, &CaseInput::name);
      in.push_back(input != test.inputs.end()
                       ? &input->value
                       : &std::ranges::find(graph.blocks[0].tensors, name, &TensorDef::name)->tensor);
    }
  }

  void map(size_t input, FunctionRef<double(double)> change) const {
    *in[input] = tabulate(*in[input], [&](int64_t i) { return change(in[input]->real_at(i)); });
  }
  void zero(size_t input) const {
    map(input, [](double) { return 0; });
  }
  [[nodiscard]] DType type() const { return in[0]->type(); }
  // For an elementwise operator.
  [[nodiscard]] double at(size_t input, int64_t offset) const {
    return in[input]->real_at(offset % in[input]->size());
  }

  Operator& op;
  Attributes& a;
  Graph& graph;
  std::vector<Tensor*> in;
};

struct Element {
  const Subject& s;
  const Tensor& result;
  int64_t i;
  double right;
};

struct Mistake {
  const char* name;
  Op op;
  void (*before)(Subject&);
  double (*after)(const Element&) = nullptr;
};

System system_with(const Mistake& mistake) {
  return {[&mistake](const Case& test, const Deadline&) {
    Response response = run_changed(test, [&](Case& copy, Graph& graph) {
      Subject subject(copy, graph);
      if (mistake.before != nullptr) mistake.before(subject);
    });
    if (mistake.after == nullptr) return response;
    Case copy = test;
    Graph graph = *test.graph;
    const Subject subject(copy, graph);
    Tensor& result = response.results.at(0);
    result = tabulate(result, [&](int64_t i) {
      return mistake.after({subject, result, i, result.real_at(i)});
    });
    return response;
  }};
}

// A MATMUL of that type whose running sum is passed through `narrow`.
double matmul(const Element& e, DType type, double (*narrow)(double)) {
  if (e.s.type() != type) return e.right;
  const Shape at = index_at(e.result.shape(), e.i);
  const int64_t depth = e.s.in[0]->shape()[2];
  const int64_t width = e.result.shape()[2];
  double sum = 0;
  for (int64_t k = 0; k < depth; ++k)
    sum = narrow(sum + (e.s.at(0, e.i / width * depth + k) - e.s.at(2, 0)) *
                           (e.s.at(1, (at[0] * depth + k) * width + at[2]) - e.s.at(3, 0)));
  return sum;
}

double keep_bits(double value, int bits, double (*round)(double)) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int exponent = bits - std::ilogb(value);
  return std::ldexp(round(std::ldexp(value, exponent)), -exponent);
}

double clipped(const Element& e, double value) {
  const auto [low, high] = limits_of(e.result.type());
  return std::clamp(value, low, high);
}

// A plain RESCALE with another rounding.
double rescale(const Element& e, double (*round)(double)) {
  const Attributes& a = e.s.a;
  if (a.input_unsigned || a.output_unsigned || a.rounding_mode != RoundingMode::single_round ||
      e.s.type() != DType::int8)
    return e.right;
  return clipped(e, round(std::ldexp((e.s.at(0, e.i) - e.s.at(3, 0)) * e.s.at(1, e.i),
                                     -static_cast<int>(e.s.at(2, e.i)))) +
                        e.s.at(4, 0));
}

double float_to_integer(const Element& e, double (*round)(double)) {
  return is_float(e.s.type()) && !is_float(e.result.type()) ? clipped(e, round(e.s.at(0, e.i))) : e.right;
}

// The share of an average pool's window that is not padding.
double coverage(const Element& e) {
  const Shape at = index_at(e.result.shape(), e.i);
  double share = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t kernel = e.s.a.kernel[axis];
    const int64_t start = at[axis + 1] * e.s.a.stride[axis] - e.s.a.pad[2 * axis];
    share *= static_cast<double>(std::min(start + kernel, e.s.in[0]->shape()[axis + 1]) -
                                 std::max<int64_t>(start, 0)) /
             static_cast<double>(kernel);
  }
  return share;
}

void ignore_nan(Subject& s) { s.a.nan_mode = NanMode::ignore; }
void propagate_nan(Subject& s) { s.a.nan_mode = NanMode::propagate; }

// clang-format off
const Mistake kMistakes[] = {
    // Rounding.
    {"DOUBLE_ROUND rounds once", Op::rescale,
     [](Subject& s) { if (s.a.rounding_mode == RoundingMode::double_round) s.a.rounding_mode = RoundingMode::single_round; }},
    {"SINGLE_ROUND rounds twice", Op::rescale,
     [](Subject& s) { if (s.a.scale32 && s.a.rounding_mode == RoundingMode::single_round) s.a.rounding_mode = RoundingMode::double_round; }},
    {"RESCALE ties go to even", Op::rescale, nullptr, [](const Element& e) { return rescale(e, std::nearbyint); }},
    {"RESCALE ties go away from zero", Op::rescale, nullptr, [](const Element& e) { return rescale(e, std::round); }},
    {"a shift ignores `round`", Op::arithmetic_right_shift, [](Subject& s) { s.a.round = false; }},
    {"CAST truncates floats", Op::cast, nullptr, [](const Element& e) { return float_to_integer(e, std::trunc); }},
    {"CAST ties go away from zero", Op::cast, nullptr, [](const Element& e) { return float_to_integer(e, std::round); }},
    {"INTDIV rounds down", Op::intdiv, nullptr,
     [](const Element& e) { return e.s.in[1]->size() == e.s.in[0]->size() ? std::floor(e.s.at(0, e.i) / e.s.at(1, e.i)) : e.right; }},
    {"fp32 ADD loses its last bit", Op::add, nullptr,
     [](const Element& e) { return e.s.type() == DType::fp32 ? keep_bits(e.right, 22, std::trunc) : e.right; }},

    // Zero points and scales.
    {"no input zero point", Op::conv2d, [](Subject& s) { s.zero(3); }},
    {"no weight zero point with 16-bit input", Op::conv2d, [](Subject& s) { if (s.type() == DType::int16) s.zero(4); }},
    {"MATMUL swaps its zero points", Op::matmul, [](Subject& s) { std::swap(*s.in[2], *s.in[3]); }},
    {"no output zero point", Op::avg_pool2d, [](Subject& s) { s.zero(2); }},
    {"unsigned input is sign-extended", Op::rescale, [](Subject& s) { if (s.type() == DType::int8) s.a.input_unsigned = false; }},
    {"every channel takes the first multiplier", Op::rescale,
     [](Subject& s) { s.map(1, [first = s.at(1, 0)](double) { return first; }); }},

    // Padding.
    {"a convolution's padding is on the wrong side", Op::depthwise_conv2d, [](Subject& s) { std::swap(s.a.pad[2], s.a.pad[3]); }},
    {"an average counts its padding", Op::avg_pool2d, nullptr, [](const Element& e) { return e.right * coverage(e); }},
    {"a maximum counts padding as 0", Op::max_pool2d, nullptr,
     [](const Element& e) { return coverage(e) < 1 ? std::max(e.right, 0.0) : e.right; }},
    {"PAD always writes 0", Op::pad, [](Subject& s) { s.zero(2); }},

    // NaN and infinity.
    {"MAXIMUM ignores NaN", Op::maximum, ignore_nan},
    {"MAX_POOL2D ignores NaN", Op::max_pool2d, ignore_nan},
    {"ARGMAX ignores NaN", Op::argmax, ignore_nan},
    {"CLAMP propagates NaN", Op::clamp, propagate_nan},
    {"a row of NaN has a maximum", Op::reduce_max, nullptr,
     [](const Element& e) { return std::isnan(e.right) && e.s.a.nan_mode == NanMode::ignore ? -HUGE_VAL : e.right; }},
    {"NaN equals itself", Op::equal, nullptr,
     [](const Element& e) { return std::isnan(e.s.at(0, e.i)) && std::isnan(e.s.at(1, e.i)) ? 1 : e.right; }},
    {"a convolution saturates", Op::conv2d, nullptr, [](const Element& e) { return clipped(e, e.right); }},
    {"CAST to fp8 saturates", Op::cast, nullptr,
     [](const Element& e) { return e.result.type() == DType::fp8e4m3 ? clipped(e, e.s.at(0, e.i)) : e.right; }},
    {"fp8 subnormals are flushed", Op::cast, nullptr,
     [](const Element& e) { return e.result.type() == DType::fp8e5m2 && std::abs(e.right) < 0x1p-14 ? 0 : e.right; }},

    // Narrow accumulators and coarse functions.
    {"48-bit sums wrap at 32 bits", Op::conv2d, nullptr,
     [](const Element& e) -> double { return e.result.type() == DType::int48 ? static_cast<int32_t>(e.result.integer_at(e.i)) : e.right; }},
    {"int8 products are summed in fp32", Op::matmul, nullptr,
     [](const Element& e) { return matmul(e, DType::int8, [](double sum) -> double { return static_cast<float>(sum); }); }},
    {"fp32 products are summed with 18 fraction bits", Op::matmul, nullptr,
     [](const Element& e) { return matmul(e, DType::fp32, [](double sum) { return keep_bits(sum, 18, std::nearbyint); }); }},
    {"fp16 products are summed with bf16's fraction", Op::matmul, nullptr,
     [](const Element& e) { return matmul(e, DType::fp16, [](double sum) { return keep_bits(sum, 7, std::nearbyint); }); }},
    {"fp32 weights are cut to 10 fraction bits", Op::conv3d,
     [](Subject& s) { if (s.type() == DType::fp32) s.map(1, [](double weight) { return keep_bits(weight, 10, std::nearbyint); }); }},
    {"EXP has 20 good bits", Op::exp, nullptr, [](const Element& e) { return keep_bits(e.right, 20, std::trunc); }},
    {"TANH saturates at 5", Op::tanh, nullptr,
     [](const Element& e) { return std::abs(e.s.at(0, e.i)) > 5 ? std::copysign(1.0, e.right) : e.right; }},

    // Others.
    {"a narrowing CAST saturates", Op::cast, nullptr,
     [](const Element& e) { return e.s.type() == DType::int32 && e.result.type() == DType::int8 ? clipped(e, e.s.at(0, e.i)) : e.right; }},
    {"NEGATE wraps", Op::negate, nullptr,
     [](const Element& e) { return e.s.type() == DType::int16 ? -e.s.at(0, e.i) : e.right; }},
    {"TABLE does not interpolate", Op::table,
     [](Subject& s) { if (s.type() == DType::int16) s.map(0, [](double x) { return 128 * std::floor(x / 128); }); }},
    {"the inverse FFT goes forward", Op::fft2d, [](Subject& s) { s.a.inverse = false; }},
    {"float RESIZE takes the nearest", Op::resize, [](Subject& s) { if (is_float(s.type())) s.a.mode = ResizeMode::nearest; }},
    {"COND_IF always takes its first branch", Op::cond_if, [](Subject& s) { s.a.else_graph = s.a.then_graph; }},
};
// clang-format on

bool is_caught(const System& system, std::string_view cause, FunctionRef<bool(const Case&)> concerns) {
  return std::ranges::any_of(default_suite(), [&](const Case& test) {
    return concerns(test) && judge(test, system).row.cause == cause;
  });
}

// Takes a CONCAT's inputs in reverse, in any block.
Response reverse_concatenations(const Case& test, const Deadline&) {
  return run_changed(test, [](Case&, Graph& graph) {
    for (Block& block : graph.blocks) {
      for (Operator& op : block.operators) {
        if (op.op == Op::concat) std::ranges::reverse(op.inputs);
      }
    }
  });
}

// Shrinks each random graph that the system fails, and gives the operators that are left of each.
std::vector<std::string> shrunk_graphs(const System& system) {
  const auto fails = [&](const Case& test) { return judge(test, system).row.cause == "wrong result"; };
  std::vector<std::string> left;
  for (const Case& test : default_suite()) {
    if (test.tags[0] != "graph" || !fails(test)) continue;
    const Case small = shrink(test, fails).value_or(test);
    CHECK(fails(small));
    CHECK(judge(small, built_in_systems().at("reference")).row.outcome == Outcome::passed);
    left.push_back(
        join(working_operators(*small.graph), " ", [](const Operator* op) { return name_of(op->op); }));
  }
  return left;
}

}  // namespace

TEST_CASE("the default suite catches each wrong result") {
  for (const Mistake& mistake : kMistakes) {
    const auto concerns = [&](const Case& test) {
      return !test.expects_error && test.op == name_of(mistake.op);
    };
    CHECK_MESSAGE(is_caught(system_with(mistake), "wrong result", concerns), std::string(mistake.name));
  }
}

TEST_CASE("the default suite catches a system that puts an illegal operator right") {
  const Mistake mistakes[] = {
      {"a negative axis counts from the end", Op::reverse,
       [](Subject& s) { s.a.axis += s.a.axis < 0 ? static_cast<int>(s.in[0]->rank()) : 0; }},
      {"a stride of 0 means 1", Op::max_pool2d, [](Subject& s) { std::ranges::replace(s.a.stride, 0, 1); }},
      {"CLAMP sorts its bounds", Op::clamp, [](Subject& s) { std::swap(s.a.min_val, s.a.max_val); }},
      {"both may be unsigned", Op::rescale, [](Subject& s) { s.a.input_unsigned &= !s.a.output_unsigned; }},
  };
  for (const Mistake& mistake : mistakes) {
    const auto concerns = [&](const Case& test) {
      return test.expects_error && test.op == name_of(mistake.op);
    };
    CHECK_MESSAGE(is_caught(system_with(mistake), "accepted", concerns), std::string(mistake.name));
  }
}

TEST_CASE("a failing graph shrinks to the operator at fault") {
  const std::vector<std::string> left = shrunk_graphs({reverse_concatenations});
  CHECK(left.size() >= 20);
  CHECK(std::set(left.begin(), left.end()) == std::set<std::string>{"CONCAT"});
}

TEST_CASE("shrinking looks inside loops and branches") {
  int inside = 0;
  const System system{[&](const Case& test, const Deadline&) {
    return run_changed(test, [&](Case&, Graph& graph) {
      for (Block& block : graph.blocks) {
        for (Operator& op : block.operators) {
          inside += op.op == Op::maximum && block.name != kMainBlock ? 1 : 0;
          if (op.op == Op::maximum) op.op = Op::minimum;
        }
      }
    });
  }};
  const std::vector<std::string> left = shrunk_graphs(system);
  CHECK(inside > 0);
  CHECK(std::set(left.begin(), left.end()) == std::set<std::string>{"MAXIMUM"});
}

TEST_CASE("shrinking keeps both operators of a wrong fusion") {
  const System system{[](const Case& test, const Deadline&) {
    return run_changed(test, [](Case&, Graph& graph) {
      std::set<std::string> reshaped;
      for (Operator& op : graph.blocks[0].operators) {
        if (op.op == Op::reshape) reshaped.insert(op.outputs[0]);
        if (op.op == Op::concat && reshaped.contains(op.inputs[0])) std::ranges::reverse(op.inputs);
      }
    });
  }};
  const std::vector<std::string> left = shrunk_graphs(system);
  CHECK(std::set(left.begin(), left.end()) == std::set<std::string>{"RESHAPE CONCAT"});
}

}  // namespace tosakit::verif
