#pragma once

#include <string>

#include "core/file.h"
#include "core/tensor.h"
#include "core/verdict.h"

namespace tosakit {

// The contents of a .npy file, in C order and little-endian whatever the file's own layout.
struct NpyArray {
  char kind = 0;  // numpy's letter: b, i, u, f, V, or S for bytes whose string's length is a last axis.
  size_t item_size = 0;
  Shape shape;
  Buffer data;

  // Such as "int8" or "float64".
  [[nodiscard]] std::string type_name() const;
};

struct NpyLeeway {
  // A wider file may hold the type's unsigned range, as well as its signed one.
  bool unsigned_range = false;
  // A float tensor may come as float64, and is then returned as fp64.
  bool fp64 = false;
  // TensorDef::npy_descr. With it an unsigned tensor's file holds the unsigned range, and a bf16 tensor's may
  // hold fp32.
  std::string_view descr;
};

Result<NpyArray> parse_npy(const Buffer& bytes);

// Integers of any width are taken if their values fit, and an unsigned or void array of the type's own
// width gives its bits. Floats must have the tensor's type.
Result<Tensor> to_tensor(const NpyArray& array, DType type, NpyLeeway leeway = {});

// Both steps, from a file, and for a block-scaled type from its scale_file() too.
Result<Tensor> read_npy(const Path& path, DType type, NpyLeeway leeway = {});

// Where the scales of a block-scaled tensor lie: "x_scale.npy" for "x.npy".
Path scale_file(const Path& values);

// numpy's name for the type in the files that Arm's tools write, such as "<f4" or "<V2". For fp4, fp6 and the
// block-scaled types, it is that of an element in memory: files have another layout.
std::string_view npy_descr(DType type);

// All of a file that comes before the elements.
std::string npy_header(std::string_view descr, const Shape& shape);

// Calls `sink(path, header, elements)` with the file of a tensor, and with that of its scales if it has any.
// fp4 and fp6 are packed into bytes along the last axis, if they fill them.
using NpySink = FunctionRef<void(const Path&, std::string_view, std::span<const std::byte>)>;
void encode_npy(const Path& path, const Tensor& tensor, std::string_view descr, NpySink sink);

// `descr` is TensorDef::npy_descr. Throws VerdictError, as OutputFiles does.
void add_npy(OutputFiles& files, const Path& path, const Tensor& tensor, std::string_view descr = {});
Verdict write_npy(const Path& path, const Tensor& tensor);

}  // namespace tosakit
