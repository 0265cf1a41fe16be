#pragma once

#include "core/flat_table.h"
#include "graph/graph.h"

// The binary form of a graph. These functions throw VerdictError.
namespace tosakit {

Graph read_tosa(const Buffer& bytes);

// With more bytes of constants than this, there may be no room for them in a FlatBuffer.
inline constexpr size_t kMostInlineData = size_t{15} << 27;
// Stamped with the graph's own version. If the constants pass `most_inline`, they follow the FlatBuffer.
Buffer write_tosa(const Graph& graph, size_t most_inline = kMostInlineData);

// Such as "the file is TOSA 2.0.0; this release reads ...", for a message about something unknown.
std::string both_versions(const SpecVersion& of_file);

// What every version's reader shares.
SpecVersion read_version(const FlatTable& root);
// A tensor without its data.
TensorDef read_declaration(const FlatTable& tensor, DType type);
// Runs `finish`, and keeps what it objects to for when the tensor is used.
void defer_defects(TensorDef& def, FunctionRef<void()> finish);

// The position of each field in its table, as in the schema in tosa_json.cpp. An operator's attributes are
// a table whose fields its declaration lists.
namespace tosa_field {

inline constexpr char kIdentifier[] = "TOSA";

struct Root {
  enum : uint8_t { version, regions, software_version, compatibility };
};
struct Version {
  enum : uint8_t { major, minor, patch, draft };
};
struct Compatibility {
  enum : uint8_t { min_reader_version, features };
};
struct Release {
  enum : uint8_t { major, minor, micro, modifier };
};
// The bits of Compatibility::features.
inline constexpr uint64_t kBlockScaledTensors = 1U << 1;
inline constexpr uint64_t kUnsignedCasts = 1U << 2;
struct Region {
  enum : uint8_t { name, blocks };
};
struct Block {
  enum : uint8_t { name, operators, tensors, inputs, outputs, shapes };
};
struct Operator {
  enum : uint8_t { op, attribute_type, attribute, inputs, outputs, location };
};
struct Location {
  enum : uint8_t { text };
};
struct Tensor {
  enum : uint8_t {
    name,
    shape,
    type,
    data,
    variable,
    is_unranked,
    variable_name,
    offset,
    size,
    scale_type,
    scale_data,
    block_shape,
    scale_offset,
    scale_size
  };
};
struct Shape {
  enum : uint8_t { name, rank, data };
};

}  // namespace tosa_field
}  // namespace tosakit
