#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "core/flat_table.h"
#include "core/shape.h"

// The contents of a .tflite file, as plain data.
namespace tosakit::tflite {

// Element types, numbered as in the file. A file may hold later ones.
enum class Type : uint8_t {
  float32,
  float16,
  int32,
  uint8,
  int64,
  string,
  boolean,
  int16,
  complex64,
  int8,
  float64,
  complex128,
  uint64,
  resource,
  variant,
  uint32,
  uint16,
  int4,
  bfloat16,
};

// NumPy's names, such as "uint8" and "float32".
std::string name_of(Type type);
// Bytes in one element, or 0 if that is not a fixed whole number.
size_t element_size(Type type);

// A stored q means scale * (q - zero_point). There are no scales if the tensor is not quantized, and one for
// each position along `axis` if it is quantized per channel.
struct Quantization {
  std::vector<float> scales;
  std::vector<int64_t> zero_points;  // One for each scale.
  int32_t axis = 0;

  bool operator==(const Quantization&) const = default;
};

struct TensorInfo {
  std::string name;  // May be empty or repeated.
  Type type = Type::float32;
  Shape shape;
  Shape shape_signature;  // Empty, or the shape with -1 for each dynamic axis.
  Quantization quantization;
  uint32_t buffer = 0;
  Buffer data;  // That buffer. It is empty unless the tensor is a constant, and may be unaligned.
  bool is_variable = false;           // State that an operator updates in place, as an LSTM does.
  std::string_view special_encoding;  // Such as "sparse", if `data` and `quantization` do not tell all.
};

inline constexpr int32_t kNoTensor = -1;
inline constexpr int32_t kCustomCode = 32;

// The schema's name for a builtin operator, such as "CONV_2D".
std::string builtin_name(int32_t code);

struct Operation {
  int32_t code = 0;
  std::string name;  // The builtin's name, or the custom code, such as "ethos-u".
  int32_t version = 1;
  // Positions in Subgraph::tensors. An optional input that is left out is kNoTensor.
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  std::vector<int32_t> intermediates;
  uint8_t options_type = 0;  // The member of the schema's BuiltinOptions union that `options` is.
  FlatTable options;
  Buffer custom_options;

  [[nodiscard]] bool is_custom() const { return code == kCustomCode; }
};

struct Subgraph {
  std::string name;
  std::vector<TensorInfo> tensors;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  std::vector<Operation> operators;  // In the order in which they run.
};

struct Metadata {
  std::string name;
  Buffer data;
};

struct Model {
  std::string description;
  std::vector<Subgraph> subgraphs;  // The first is the main one.
  std::vector<Buffer> buffers;
  std::vector<Metadata> metadata;

  // Such as "OfflineMemoryAllocation". Null if there is none.
  [[nodiscard]] const Metadata* find_metadata(std::string_view name) const;
};

}  // namespace tosakit::tflite
