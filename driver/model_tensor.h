#pragma once

#include <string>

#include "serialization/npy.h"
#include "tflite/model.h"

namespace tosakit {

// An input, output or intermediate of a model: how the graph holds it, and what it is to the model's user.
struct ModelTensor {
  std::string name;  // In the graph.
  DType type = DType::unknown;
  Shape shape;

  // numpy's name for the user's type, such as "|u1". It may be wider than `type`.
  std::string descr;
  bool offset = false;  // The graph holds a uint8 as the int8 that is 128 lower, not as its bits.
  // Files must hold its numbers. Otherwise, as with Arm's tools, an unsigned array may give a signed one's
  // bits.
  bool strict = false;
  tflite::Quantization quantization;
  Shape dynamic_axes;  // Those of an input that may take another length.

  // These are for intermediates.
  std::string block;
  std::string stem;        // What files call it: "t17" for tensor 17 of a .tflite.
  std::string producer;    // Describes the operator.
  bool anonymous = false;  // Its name is made up, so it means nothing in another model.

  // Such as "uint8".
  [[nodiscard]] std::string type_name() const;
  // Such as "uint8 [1, 224, 224, 3]".
  [[nodiscard]] std::string type_and_shape() const;

  // These three turn the graph's form into the user's, and back. They throw VerdictError.
  [[nodiscard]] NpyArray to_array(const Tensor& value) const;
  // The shapes may differ in axes of length 1.
  [[nodiscard]] Tensor from_array(const NpyArray& array) const;
  [[nodiscard]] double number_at(const Tensor& value, int64_t position) const;

  // A .npy file, or else the bare little-endian elements.
  [[nodiscard]] Tensor read(const Path& path) const;
  void write_npy(OutputFiles& files, const Path& path, const Tensor& value) const;
};

bool is_npy(const Buffer& bytes);

}  // namespace tosakit
