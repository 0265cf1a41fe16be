#pragma once

#include <span>
#include <string_view>

#include "graph/graph.h"

// What differs in the files of TOSA 0.60 to 0.80. Their other tables are a prefix of today's.
namespace tosakit::legacy {

constexpr bool is_legacy(const SpecVersion& version) {
  return version.major == 0 && version.minor >= 60 && version.minor <= 80;
}

// Each is in the order of its numbers in a file.
std::span<const std::string_view> type_names();
std::span<const std::string_view> operator_names();

// Operators shared attribute tables, whose numbers start at 1.
struct AttributeTable {
  std::string_view name;
  std::string_view fields;  // Such as "axis: int; ", in the order of their positions.
};
std::span<const AttributeTable> attribute_tables();

}  // namespace tosakit::legacy
