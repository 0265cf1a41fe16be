// Every operator that maps elements to elements, CAST included: broadcasting, narrow floats and threads
// around an ElementKernel.
#include <algorithm>
#include <numeric>
#include <utility>

#include "core/strided_copy.h"
#include "reference_model/ops/nodes.h"
#include "reference_model/stream.h"

namespace tosakit {
namespace {

ElementOp element_op(Op op) {
  using enum ElementOp;
  switch (op) {
    case Op::abs: return abs;
    case Op::add: return add;
    case Op::arithmetic_right_shift: return arithmetic_right_shift;
    case Op::bitwise_and:
    case Op::logical_and: return bitwise_and;
    case Op::bitwise_not: return bitwise_not;
    case Op::bitwise_or:
    case Op::logical_or: return bitwise_or;
    case Op::bitwise_xor:
    case Op::logical_xor: return bitwise_xor;
    case Op::cast: return cast;
    case Op::ceil: return ceil;
    case Op::clamp: return clamp;
    case Op::clz: return clz;
    case Op::cos: return cos;
    case Op::equal: return equal;
    case Op::erf: return erf;
    case Op::exp: return exp;
    case Op::floor: return floor;
    case Op::greater: return greater;
    case Op::greater_equal: return greater_equal;
    case Op::intdiv: return intdiv;
    case Op::log: return log;
    case Op::logical_left_shift: return left_shift;
    case Op::logical_not: return logical_not;
    case Op::logical_right_shift: return logical_right_shift;
    case Op::maximum: return maximum;
    case Op::minimum: return minimum;
    case Op::mul: return mul;
    case Op::negate: return negate;
    case Op::pow: return pow;
    case Op::reciprocal: return reciprocal;
    case Op::rsqrt: return rsqrt;
    case Op::select: return select;
    case Op::sigmoid: return sigmoid;
    case Op::sin: return sin;
    case Op::sub: return sub;
    case Op::table: return table;
    case Op::tanh: return tanh;
    default: fail("{} has no implementation", name_of(op));
  }
}

// Cuts an output into dense pieces that fit the first-level cache: some rows of `axis`, and all of the axes
// after it.
struct Pieces {
  static constexpr int64_t kMaxSize = 2048;

  explicit Pieces(const Shape& output) : shape(output.empty() ? Shape{1} : output), axis(shape.size() - 1) {
    while (axis > 0 && row_size * shape[axis] <= kMaxSize) row_size *= shape[axis--];
    rows = std::min(kMaxSize / row_size, shape[axis]);
    per_axis = divide_up(shape[axis], rows);
    count = element_count(std::span(shape).first(axis)) * per_axis;
  }

  [[nodiscard]] int64_t rows_in(int64_t piece) const {
    return std::min(rows, shape[axis] - piece % per_axis * rows);
  }
  [[nodiscard]] int64_t offset_of(int64_t piece) const {
    return (piece / per_axis * shape[axis] + piece % per_axis * rows) * row_size;
  }

  Shape shape;
  size_t axis;
  int64_t row_size = 1;
  int64_t rows = 0;
  int64_t per_axis = 0;
  int64_t count = 0;
};

// Presents one input, piece by piece, as the dense array that the kernel takes.
class InputReader {
 public:
  InputReader() = default;
  InputReader(const Tensor& input, const Tensor& output, const Pieces& pieces,
              const std::optional<ElementKernel>& widen)
      : input_(&input), pieces_(&pieces), widen_(widen ? &*widen : nullptr) {
    const int64_t capacity = pieces.rows * pieces.row_size;
    if (widen) widened_ = Buffer::allocate(capacity * sizeof(float));
    if (input.size() == output.size()) return;
    strides_ = broadcast_strides(input.shape());
    repeated_ = Buffer::allocate(capacity * element_size(input.type()));
  }

  const void* read(int64_t offset, int64_t rows) {
    const size_t size = element_size(input_->type());
    const int64_t source = repeated_ ? broadcast_source(input_->shape(), pieces_->shape, offset) : offset;
    if (source == source_ && rows <= rows_) return piece_;
    source_ = source;
    rows_ = rows;
    piece_ = input_->data() + source * size;
    if (repeated_) {
      axes_.clear();
      int64_t step = pieces_->row_size;
      axes_.push_back({rows, strides_[pieces_->axis], step});
      for (size_t axis = pieces_->axis + 1; axis < strides_.size(); ++axis) {
        axes_.push_back({pieces_->shape[axis], strides_[axis], step /= pieces_->shape[axis]});
      }
      strided_copy(piece_, repeated_.data(), size, axes_);
      piece_ = repeated_.data();
    }
    if (widen_ != nullptr) {
      widen_->run({piece_}, widened_.data(), rows * pieces_->row_size);
      piece_ = widened_.data();
    }
    return piece_;
  }

 private:
  const Tensor* input_ = nullptr;
  const Pieces* pieces_ = nullptr;
  const ElementKernel* widen_ = nullptr;
  Shape strides_;
  std::vector<CopyAxis> axes_;
  Buffer repeated_;
  Buffer widened_;
  // The last piece, which a broadcast input often gives again.
  const std::byte* piece_ = nullptr;
  int64_t source_ = -1;
  int64_t rows_ = 0;
};

class ElementwiseNode : public StreamingNode {
 public:
  explicit ElementwiseNode(NodeSetup setup)
      : StreamingNode(std::move(setup)),
        arity_(std::ranges::count(declaration(op()).inputs, false, &OperandDecl::is_constant)),
        pieces_(broadcasts() ? output().shape() : Shape{output().size()}),
        kernel_(make_kernel()) {}

  void eval() override {
    output().allocate();
    if (has_table()) return look_up();
    pool().for_ranges(pieces_.count, kThreadGrain / Pieces::kMaxSize, [&](size_t begin, size_t end) {
      std::array<InputReader, 3> readers;
      for (size_t i = 0; i < arity_; ++i) readers[i] = {input(i), output(), pieces_, widen_};
      const Buffer unrounded =
          narrow_ ? Buffer::allocate(pieces_.rows * pieces_.row_size * sizeof(float)) : Buffer();
      for (auto piece = static_cast<int64_t>(begin); piece < static_cast<int64_t>(end); ++piece) {
        const int64_t offset = pieces_.offset_of(piece);
        const int64_t rows = pieces_.rows_in(piece);
        ElementInputs inputs{};
        for (size_t i = 0; i < arity_; ++i) inputs[i] = readers[i].read(offset, rows);
        compute(inputs, unrounded, offset, rows * pieces_.row_size);
      }
    });
  }

  [[nodiscard]] size_t streamed_inputs() const override {
    const auto streams = [&](const Operand& operand) {
      return operand.tensor->size() == 1 || operand.tensor->size() == output().size();
    };
    return !widen_ && !narrow_ && std::ranges::all_of(std::span(operands().inputs).first(arity_), streams)
               ? arity_
               : 0;
  }

  [[nodiscard]] bool eval_piece(const ElementInputs& inputs, void* results, size_t,
                                size_t count) const override {
    return kernel_.run(inputs, results, count);
  }

 private:
  // A narrow float has so few values that a table of the results pays, once enough elements have come.
  bool has_table() {
    const DType type = input().type();
    const bool is_costly = element_size(type) == 1 || has_error_bound(op()) || op() == Op::erf;
    if (target() == Target::literal || arity_ != 1 || !widen_ || !is_costly || !is_float(output().type()))
      return false;
    const int64_t entries = int64_t{1} << (8 * element_size(type));
    if (table_.has_value()) return true;
    elements_seen_ += output().size();
    if (elements_seen_ < 4 * entries) return false;
    Tensor patterns = Tensor::uninitialized(type, {entries});
    element_size(type) == 1
        ? std::iota(patterns.mutable_data<uint8_t>(), patterns.mutable_data<uint8_t>() + entries, 0)
        : std::iota(patterns.mutable_data<uint16_t>(), patterns.mutable_data<uint16_t>() + entries, 0);
    Tensor values = converted(patterns, DType::fp32, target());
    kernel_.run({values.data()}, values.mutable_data(), entries);
    table_ = converted(values, output().type(), target());
    return true;
  }

  void look_up() const {
    const auto with = [&]<class Index, class Entry>(Index, Entry) {
      pool().for_ranges(output().size(), kThreadGrain, [&](size_t begin, size_t end) {
        const auto* indices = input().data<Index>();
        const auto* entries = table_.data<Entry>();
        auto* results = output().mutable_data<Entry>();
#pragma GCC unroll 4
        for (size_t i = begin; i < end; ++i) results[i] = entries[indices[i]];
      });
    };
    if (element_size(input().type()) == 2) return with(uint16_t{}, uint16_t{});
    const size_t size = element_size(output().type());
    size == 1   ? with(uint8_t{}, uint8_t{})
    : size == 2 ? with(uint8_t{}, uint16_t{})
                : with(uint8_t{}, uint32_t{});
  }

  [[nodiscard]] bool broadcasts() const {
    return std::ranges::any_of(std::span(operands().inputs).first(arity_), [&](const Operand& operand) {
      return operand.tensor->size() != output().size();
    });
  }

  [[nodiscard]] ElementParams params() const {
    if (op() == Op::clamp) return clamp_params(*this);
    const Attributes& a = attributes();
    ElementParams params{.ignore_nan = a.nan_mode == NanMode::ignore, .round = a.round};
    if (op() == Op::mul) params.shift = static_cast<int>(input(2).integer_at(0));
    if (op() == Op::table) params.table = input(1).data();
    if (op() == Op::negate) {
      params.input_zp = zero_point(1);
      params.output_zp = zero_point(2);
    }
    return params;
  }

  ElementKernel make_kernel() {
    DType in = input(arity_ - 1).type();
    DType out = output().type();
    const bool direct = op() == Op::select || (op() == Op::cast && in == DType::int32 && out == DType::bf16);
    if (!direct && is_narrow_float(in))
      widen_.emplace(ElementOp::cast, std::exchange(in, DType::fp32), DType::fp32, target());
    if (!direct && is_narrow_float(out))
      narrow_.emplace(ElementOp::cast, DType::fp32, std::exchange(out, DType::fp32), target());
    const ElementParams chosen = params();
    return {chosen.shift != 0 ? ElementOp::mul_shifted : element_op(op()), in, out, target(), chosen};
  }

  void compute(const ElementInputs& inputs, const Buffer& unrounded, int64_t offset, size_t count) const {
    std::byte* results = output().mutable_data() + offset * element_size(output().type());
    std::byte* computed = narrow_ ? unrounded.data() : results;
    if (!kernel_.run(inputs, computed, count)) {
      if (const auto violation = kernel_.run_literal(inputs, computed, count))
        report(violation->rule, offset + violation->offset);
    }
    if (narrow_) narrow_->run({computed}, results, count);
  }

  [[noreturn]] void report(Rule rule, int64_t offset) const {
    std::vector<std::string> values;
    for (size_t i = 0; i < arity_; ++i) {
      values.push_back(text("{} is {}", declaration(op()).input(i)->name,
                            input(i).text_at(broadcast_source(input(i).shape(), output().shape(), offset))));
    }
    violate_at(rule, output(), offset, join(values, " and "));
  }

  size_t arity_;
  Pieces pieces_;
  std::optional<ElementKernel> widen_;
  std::optional<ElementKernel> narrow_;
  ElementKernel kernel_;
  int64_t elements_seen_ = 0;
  Tensor table_;
};

}  // namespace

ElementParams clamp_params(const GraphNode& clamp) {
  const Attributes& a = clamp.attributes();
  const DType type = clamp.operands().inputs[0].type;
  return {.ignore_nan = a.nan_mode == NanMode::ignore,
          .min = decode_scalar(type, a.min_val),
          .max = decode_scalar(type, a.max_val)};
}

NodePtr make_elementwise(NodeSetup setup) { return std::make_unique<ElementwiseNode>(std::move(setup)); }

}  // namespace tosakit
