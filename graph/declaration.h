#pragma once

#include <array>
#include <initializer_list>
#include <span>
#include <string_view>
#include <variant>

#include "core/rule.h"
#include "graph/attributes.h"
#include "graph/op.h"
#include "graph/profile.h"

namespace tosakit {

class Checker;

// A list that a constant holds by value. GCC 12 cannot make a constant initializer_list of a class that has
// constructors.
template <class T, size_t kCapacity>
class ShortList {
 public:
  constexpr ShortList(std::initializer_list<T> items = {}) {
    for (const T& item : items) items_[size_++] = item;
  }

  constexpr void push_back(const T& item) { items_[size_++] = item; }

  [[nodiscard]] constexpr const T* begin() const { return items_.data(); }
  [[nodiscard]] constexpr const T* end() const { return items_.data() + size_; }
  [[nodiscard]] constexpr size_t size() const { return size_; }
  [[nodiscard]] constexpr const T& operator[](size_t index) const { return items_[index]; }

 private:
  std::array<T, kCapacity> items_{};
  size_t size_ = 0;
};

// The specification's chapters.
enum class Family : uint8_t {
  tensor,
  activation,
  elementwise_binary,
  elementwise_unary,
  elementwise_ternary,
  comparison,
  reduction,
  data_layout,
  scatter_gather,
  image,
  type_conversion,
  data_node,
  custom,
  control_flow,
  variable,
  shape,
};

// An operand's type: a column of the operator's type rows, or a fixed type, or else any.
struct TypeRef {
  int column = -1;
  DType fixed = DType::unknown;
};

struct RankRange {
  static constexpr int kUnbounded = INT32_MAX;  // Up to the level's MAX_RANK.

  int min = 0;
  int max = kUnbounded;
};

enum class OperandKind : uint8_t {
  tensor,
  constant,         // Known at compile time, unless EXT-DYNAMIC is enabled.
  constant_scalar,  // The same, with shape [1].
  list,             // Any number of tensors; always the last operand.
};

struct OperandDecl {
  std::string_view name;
  TypeRef type;
  RankRange rank;
  OperandKind kind = OperandKind::tensor;

  [[nodiscard]] constexpr bool is_constant() const {
    return kind == OperandKind::constant || kind == OperandKind::constant_scalar;
  }
};

using AttributeMember =
    std::variant<int32_t Attributes::*, bool Attributes::*, DType Attributes::*, NanMode Attributes::*,
                 ResizeMode Attributes::*, RoundingMode Attributes::*, BlockSize Attributes::*,
                 Ints Attributes::*, Bytes Attributes::*, std::string Attributes::*>;

struct AttributeDecl {
  std::string_view name;
  AttributeMember member;
  size_t length = 0;  // Of a list of integers; 0 if it is not fixed.
};

// A line of the specification's table of supported types. The zero point of a block-scaled column is fp32.
struct TypeRow {
  Support support;
  std::array<DType, 4> types{};
};

using OperandList = ShortList<OperandDecl, 8>;
using AttributeList = ShortList<AttributeDecl, 5>;
using TypeColumnNames = ShortList<std::string_view, 4>;

// All that is known of an operator, short of its arithmetic.
struct OpDecl {
  Op op;
  std::string_view name;
  Family family;
  OperandList inputs;
  OperandList outputs;
  AttributeList attributes;  // In the order of their fields in a file.
  TypeColumnNames type_columns;
  std::span<const TypeRow> type_rows;
  // The checks that the fields above do not express.
  void (*check)(Checker&);
  // What `check` and the arithmetic can report. See also rules_of().
  ShortList<Rule, 24> rules;
  // The form without scales, of an operator that takes values with or without them.
  const OpDecl* unscaled = nullptr;

  // Null past the last operand.
  [[nodiscard]] const OperandDecl* input(size_t index) const;
  [[nodiscard]] const OperandDecl* output(size_t index) const;
  [[nodiscard]] bool has_attribute(std::string_view attribute) const;
  // What a rank above the level's MAX_RANK breaks.
  [[nodiscard]] Rule rank_rule(const OperandDecl& operand) const;
};

// In the order of Op. The draft's declarations of 1.0's operators begin with 1.0's type rows.
std::span<const OpDecl> all_operators(Edition edition = Edition::v1_0);

// As that edition has it, or else as the first that has it. Throws VerdictError for a number that names no
// operator.
const OpDecl& declaration(Op op, Edition edition = Edition::v1_0);
// The same, in the form that takes that many inputs.
const OpDecl& declaration(Op op, Edition edition, size_t inputs);

// The first edition that has it.
constexpr Edition edition_of(Op op) { return op > Op::const_shape ? Edition::v1_1 : Edition::v1_0; }
constexpr Edition edition_of(Rule rule) {
  return rule >= Rule::outside_version ? Edition::v1_1 : Edition::v1_0;
}
constexpr Edition edition_of(DType type) {
  return is_mx(type) || type == DType::int64 ? Edition::v1_1 : Edition::v1_0;
}

// The specification's name, such as "CONV2D".
std::string_view name_of(Op op);
// Accepts either case; Op::unknown if there is none.
Op parse_op(std::string_view name);

// Every rule that an instance of the operator can break: its own, and those that follow from its arguments.
std::vector<Rule> rules_of(const OpDecl& decl);

// Such as "in_t=int8, out_t=int32".
std::string describe(const OpDecl& decl, const std::array<DType, 4>& types);

}  // namespace tosakit
