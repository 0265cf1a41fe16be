#pragma once

#include "graph/declaration.h"

// What operators.cpp and draft_operators.cpp write their declarations with.
namespace tosakit::declaring {

using enum Rule;
using A = Attributes;
using Rules = std::initializer_list<Rule>;

// The type of an operand: the first, second or third column of the type rows, or the same in every row.
inline constexpr TypeRef kT0{0};
inline constexpr TypeRef kT1{1};
inline constexpr TypeRef kT2{2};
inline constexpr TypeRef kAnyType{};
inline constexpr TypeRef kBoolType{.fixed = DType::boolean};
inline constexpr TypeRef kInt8Type{.fixed = DType::int8};
inline constexpr TypeRef kShapeType{.fixed = DType::shape};

constexpr RankRange rank(int exactly) { return {exactly, exactly}; }
inline constexpr RankRange kHasAxes{1};

constexpr OperandDecl scalar(std::string_view name, TypeRef type) {
  return {name, type, rank(1), OperandKind::constant_scalar};
}
constexpr OperandDecl vector(std::string_view name, TypeRef type) {
  return {name, type, rank(1), OperandKind::constant};
}
constexpr OperandDecl shape(std::string_view name) { return vector(name, kShapeType); }
constexpr OperandDecl list(std::string_view name) { return {name, kAnyType, {}, OperandKind::list}; }

inline constexpr AttributeDecl kAxis{"axis", &A::axis};
inline constexpr AttributeDecl kNanMode{"nan_mode", &A::nan_mode};
inline constexpr AttributeDecl kAccType{"acc_type", &A::acc_type};
inline constexpr AttributeDecl kLocalBound{"local_bound", &A::local_bound};

inline constexpr TypeColumnNames kOneType = {"in_out_t"};
inline constexpr TypeColumnNames kInAndOut = {"in_t", "out_t"};
inline constexpr TypeColumnNames kWithAccumulator = {"in_out_t", "acc_t"};

std::span<const OpDecl> draft_operators();

}  // namespace tosakit::declaring
