#pragma once

#include <cstdint>

// What the reader and the writer know of the .tflite schema.
namespace tosakit::tflite {

inline constexpr const char* kIdentifier = "TFL3";
inline constexpr uint32_t kSchemaVersion = 3;

// The positions of the fields, table by table.
namespace model_field {
enum : uint8_t { version, operator_codes, subgraphs, description, buffers, metadata = 6 };
}
namespace code_field {
enum : uint8_t { short_code, custom_code, version, code };
}
namespace subgraph_field {
enum : uint8_t { tensors, inputs, outputs, operators, name };
}
namespace tensor_field {
enum : uint8_t { shape, type, buffer, name, quantization, is_variable, sparsity, signature, external = 10 };
}
namespace quantization_field {
enum : uint8_t { scales = 2, zero_points, details_type, axis = 6 };
}
namespace operator_field {
enum : uint8_t {
  code_index,
  inputs,
  outputs,
  options_type,
  options,
  custom_options,
  intermediates = 8,
  custom_options_offset,
};
}
namespace buffer_field {
enum : uint8_t { data, offset };
}
namespace metadata_field {
enum : uint8_t { name, buffer };
}

}  // namespace tosakit::tflite
