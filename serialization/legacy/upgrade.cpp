// Rewrites one operator of TOSA 0.60 to 0.80 as operators of 1.0.
#include <algorithm>

#include "graph/declaration.h"
#include "serialization/legacy/old_operator.h"

namespace tosakit::legacy {
namespace {

class Upgrade {
 public:
  Upgrade(const OldOperator& old, const Scope& scope)
      : old_(old), from_(old.attributes), scope_(scope), new_{parse_op(old.name), old.inputs, old.outputs} {}

  void run() {
    if (old_.name == "DIM") return dim();
    if (old_.name == "FULLY_CONNECTED") new_.op = Op::conv2d;
    if (new_.op == Op::unknown || edition_of(new_.op) != Edition::v1_0)
      fail("TOSA 0.80 has no such operator");
    check_lost_types();
    if (old_.name == "FULLY_CONNECTED") return fully_connected();
    move_attributes();
    scope_.block.add(std::move(new_));
  }

 private:
  [[nodiscard]] const OldTensor& tensor(const std::vector<std::string>& names, size_t index) const {
    if (index >= names.size())
      violate(Rule::operand_count, "it has {} inputs and {} outputs", old_.inputs.size(),
              old_.outputs.size());
    for (const Scope::Tensors* tensors : {&scope_.own, &scope_.anywhere}) {
      if (const auto found = tensors->find(names[index]); found != tensors->end()) return *found->second;
    }
    violate(Rule::unknown_name, "no tensor is named '{}'", names[index]);
  }
  [[nodiscard]] const Tensor& input(size_t index = 0) const { return tensor(old_.inputs, index).def.tensor; }
  [[nodiscard]] const Tensor& output() const { return tensor(old_.outputs, 0).def.tensor; }

  // 1.0's checks cannot see that a tensor was unsigned or a shape.
  void check_lost_types() const {
    const Family family = declaration(new_.op).family;
    if (family == Family::control_flow || family == Family::custom) return;
    const bool moves = family == Family::data_layout || family == Family::data_node;
    for (const auto* names : {&old_.inputs, &old_.outputs}) {
      for (size_t i = 0; i < names->size(); ++i) {
        const OldTensor& operand = tensor(*names, i);
        if (operand.is_shape && family != Family::data_node)
          fail("arithmetic on TOSA 0.80's shape type is not supported");
        if (new_.op != Op::rescale && operand.is_unsigned != (moves && tensor(old_.outputs, 0).is_unsigned)) {
          violate(Rule::operand_type, "'{}' is {}signed", operand.def.name, operand.is_unsigned ? "un" : "");
        }
      }
    }
  }

  [[nodiscard]] std::string fresh_name(std::string_view role) const {
    const std::string stem = text("{}/{}", tensor(old_.outputs, 0).def.name, role);
    std::string name = stem;
    for (int number = 2; scope_.anywhere.contains(name); ++number) name = text("{}{}", stem, number);
    return name;
  }

  // Integer attributes were 32 bits wide whatever the operand's type.
  template <class Range = std::initializer_list<int32_t>>
  std::string constant(std::string_view role, DType type, const Range& values, bool is_unsigned = false) {
    const IntegerRange range{range_of(type).min, range_of(type, is_unsigned).max};
    for (const int64_t value : values) {
      if (!is_float(type) && !range.contains(value))
        violate(Rule::attribute_value, "{} is {}, which {} cannot hold", role, value, name_of(type));
    }
    return scope_.block.constant(Tensor::of(type, {std::ssize(values)}, values), fresh_name(role));
  }

  void append_zero_point(std::string_view name, DType type, bool is_unsigned = false) {
    new_.inputs.push_back(constant(name, type, {from_.integer(name)}, is_unsigned));
  }

  template <class T = int32_t>
  void append_shape(std::string_view name) {
    new_.inputs.push_back(constant(name, DType::shape, from_.list<T>(name)));
  }

  // Float attributes were the bytes of an fp32, whatever the operand's type.
  [[nodiscard]] double real(std::string_view name) const {
    const Bytes bytes = from_.list<uint8_t>(name);
    if (bytes.size() < sizeof(float)) violate(Rule::attribute_length, "{} needs the bytes of one fp32", name);
    return decode_scalar(DType::fp32, bytes);
  }

  void move_attributes() {
    Attributes& to = new_.attributes;
    if (declaration(new_.op).has_attribute("axis")) to.axis = from_.integer("axis");
    switch (new_.op) {
      case Op::avg_pool2d:
      case Op::max_pool2d: return pool();
      case Op::conv2d:
      case Op::conv3d:
      case Op::depthwise_conv2d:
      case Op::transpose_conv2d: return convolution();
      case Op::clamp: return clamp();
      case Op::pad: return pad();
      case Op::rescale: return rescale();
      case Op::resize: return resize();
      case Op::slice: return slice();
      case Op::reshape: return append_new_shape();
      case Op::tile: return append_shape("multiples");
      case Op::mul:
        return new_.inputs.push_back(constant("shift", DType::int8, {from_ ? from_.integer("shift") : 0}));
      case Op::table:
        return new_.inputs.push_back(constant("table", input().type(), from_.list<int16_t>("table")));
      case Op::matmul:
        append_zero_point("a_zp", input(0).type());
        return append_zero_point("b_zp", input(1).type());
      case Op::negate:
        append_zero_point("input1_zp", input().type());
        return append_zero_point("output_zp", input().type());
      case Op::arithmetic_right_shift: to.round = from_.flag("round"); break;
      case Op::transpose: to.perms = from_.list("perms"); break;
      case Op::fft2d:
        to = {.inverse = from_.flag("inverse"), .local_bound = from_.flag("local_bound")};
        break;
      case Op::rfft2d: to.local_bound = from_ && from_.flag("local_bound"); break;
      case Op::cond_if:
        to = {.then_graph = from_.string("then_branch"), .else_graph = from_.string("else_branch")};
        break;
      case Op::while_loop:
        to = {.cond_graph = from_.string("cond_branch"), .body_graph = from_.string("body_branch")};
        break;
      case Op::custom:
        to = {.operator_name = from_.string("operator_name") + from_.string("identifier"),
              .domain_name = from_.string("domain_name") + from_.string("config"),
              .implementation_attrs = from_.list<uint8_t>("implementation_attrs")};
        break;
      default: break;
    }
  }

  void pool() {
    new_.attributes = {
        .kernel = from_.list("kernel"), .pad = from_.list("pad"), .stride = from_.list("stride")};
    if (new_.op == Op::max_pool2d) return;
    new_.attributes.acc_type = upgraded_type(from_.integer("accum_dtype"));
    append_zero_point("input_zp", input().type());
    append_zero_point("output_zp", input().type());
  }

  // The output was the accumulator. 1.0 has no fp32 output for narrower floats, but widening them first gives
  // the same sums.
  void append_accumulation() {
    std::array<DType, 2> types{input(0).type(), input(1).type()};
    const bool widens = output().type() == DType::fp32 && is_narrow_float(types[0]) && types[0] == types[1];
    for (size_t i = 0; widens && i < types.size(); ++i) {
      types[i] = DType::fp32;
      const Shape shape =
          old_.name == "FULLY_CONNECTED" ? scope_.block.tensor(new_.inputs[i]).shape() : input(i).shape();
      new_.inputs[i] = scope_.block.add(Op::cast, {new_.inputs[i]}, types[i], shape, {},
                                        fresh_name(i == 0 ? "wide_input" : "wide_weight"));
    }
    new_.attributes.acc_type = output().type();
    append_zero_point("input_zp", types[0]);
    append_zero_point("weight_zp", types[1]);
  }

  void convolution() {
    const bool transposed = new_.op == Op::transpose_conv2d;
    new_.attributes = {.pad = from_.list(transposed ? "out_pad" : "pad"),
                       .stride = from_.list("stride"),
                       .dilation = transposed ? Ints() : from_.list("dilation"),
                       .local_bound = from_.flag("local_bound")};
    append_accumulation();
  }

  void reshape(const std::string& source, DType type, const std::string& target, const Shape& shape,
               std::string_view role) {
    Operator op{Op::reshape, {source, constant(role, DType::shape, shape)}, {target}};
    op.beyond_specification = type == DType::int4 || type == DType::int48;
    scope_.block.add(std::move(op));
  }

  // A 1x1 convolution of a batch of single pixels.
  void fully_connected() {
    const auto as_pixels = [&](const Tensor& matrix) {
      if (matrix.rank() != 2)
        violate(Rule::operand_rank, "an operand has rank {}, and needs 2", matrix.rank());
      return Tensor(matrix.type(), {matrix.shape()[0], 1, 1, matrix.shape()[1]});
    };
    for (size_t i = 0; i < 2; ++i) {
      const std::string role = i == 0 ? "input" : "weight";
      Tensor pixels = as_pixels(input(i));
      if (is_constant(old_.inputs[i])) {
        pixels.share(input(i));
        new_.inputs[i] = scope_.block.constant(pixels, fresh_name(role));
      } else {
        new_.inputs[i] = scope_.block.declare(pixels, fresh_name(role));
        reshape(old_.inputs[i], pixels.type(), new_.inputs[i], pixels.shape(), role + "_shape");
      }
    }
    const std::string sums = new_.outputs[0] = scope_.block.declare(as_pixels(output()), fresh_name("sums"));
    new_.attributes = {.pad = {0, 0, 0, 0}, .stride = {1, 1}, .dilation = {1, 1}, .local_bound = true};
    append_accumulation();
    scope_.block.add(std::move(new_));
    reshape(sums, output().type(), old_.outputs[0], output().shape(), "shape");
  }

  [[nodiscard]] bool is_constant(const std::string& name) const {
    const auto found = scope_.own.find(name);
    if (found == scope_.own.end() || found->second->def.variable || !found->second->def.tensor.has_value())
      return false;
    return std::ranges::count(scope_.block.block().inputs, name) == 0;
  }

  // Converters gave a ReLU the limits of int32, whatever the operand's type.
  void clamp() {
    const DType type = input().type();
    const auto bound = [&](std::string_view side) {
      if (is_float(type)) return real(text("{}_fp", side));
      return static_cast<double>(from_.integer(text("{}_int", side)));
    };
    const IntegerRange range = range_of(type);
    const double min = is_float(type) ? bound("min") : std::max(bound("min"), static_cast<double>(range.min));
    const double max = is_float(type) ? bound("max") : std::min(bound("max"), static_cast<double>(range.max));
    if (max < min)
      violate(Rule::clamp_bounds_order, "no {} is from {} to {}", name_of(type), bound("min"), bound("max"));
    new_.attributes = {.min_val = encode_scalar(type, min), .max_val = encode_scalar(type, max)};
  }

  void pad() {
    const DType type = input().type();
    append_shape("padding");
    const int32_t integer = from_.integer("pad_const_int");
    new_.inputs.push_back(
        is_float(type)
            ? scope_.block.constant(Tensor::of(type, {1}, {real("pad_const_fp")}), fresh_name("pad_const"))
            : constant("pad_const", type, {type == DType::boolean ? integer != 0 : integer},
                       tensor(old_.inputs, 0).is_unsigned));
  }

  // A dimension of -1 takes whatever remains.
  void append_new_shape() {
    const Ints given = from_.list("new_shape");
    Shape shape(given.begin(), given.end());
    const auto inferred = std::ranges::find(shape, -1);
    if (inferred != shape.end() && shape.size() == output().shape().size())
      *inferred = output().shape()[inferred - shape.begin()];
    new_.inputs.push_back(constant("new_shape", DType::shape, shape));
  }

  // A size of -1 takes the rest of its axis.
  void slice() {
    const Ints start = from_.list("start");
    const Ints old_size = from_.list("size");
    Shape size(old_size.begin(), old_size.end());
    for (size_t axis = 0; axis < std::min({size.size(), start.size(), input().shape().size()}); ++axis) {
      if (size[axis] == -1) size[axis] = input().shape()[axis] - start[axis];
    }
    append_shape("start");
    new_.inputs.push_back(constant("size", DType::shape, size));
  }

  void resize() {
    for (const char* name : {"scale", "offset", "border"}) append_shape<int16_t>(name);
    new_.attributes.mode = static_cast<ResizeMode>(from_.integer("mode"));
  }

  void rescale() {
    Attributes& to = new_.attributes;
    to = {
        .scale32 = from_.flag("scale32"),
        .rounding_mode = from_.flag("double_round") ? RoundingMode::double_round : RoundingMode::single_round,
        .per_channel = from_.flag("per_channel"),
        .input_unsigned = from_.flag("input_unsigned") || tensor(old_.inputs, 0).is_unsigned,
        .output_unsigned = from_.flag("output_unsigned") || tensor(old_.outputs, 0).is_unsigned};
    new_.inputs.push_back(
        constant("multiplier", to.scale32 ? DType::int32 : DType::int16, from_.list("multiplier")));
    new_.inputs.push_back(constant("shift", DType::int8, from_.list("shift")));
    append_zero_point("input_zp", input().type(), to.input_unsigned);
    append_zero_point("output_zp", output().type(), to.output_unsigned);
  }

  // Every shape is known, so this is a constant.
  void dim() {
    const int32_t axis = from_.integer("axis");
    if (axis < 0 || axis >= input().rank())
      violate(Rule::axis_out_of_range, "axis is {}, and the input has rank {}", axis, input().rank());
    if (!tensor(old_.outputs, 0).is_shape || output().size() != 1)
      violate(Rule::operand_type, "the output must be one shape value");
    const std::string size = scope_.block.constant(
        Tensor::of(output().type(), output().shape(), Shape{input().shape()[axis]}), fresh_name("size"));
    scope_.block.add({Op::identity, {size}, old_.outputs});
  }

  const OldOperator& old_;
  const OldAttributes& from_;
  const Scope& scope_;
  Operator new_;
};

}  // namespace

void upgrade(const OldOperator& old, const Scope& scope) { Upgrade(old, scope).run(); }

}  // namespace tosakit::legacy
