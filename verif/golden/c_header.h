#pragma once

#include <array>

#include "driver/model_tensor.h"

namespace tosakit {

enum class Role : uint8_t { input, output, layer };

std::string_view name_of(Role role);

// A C99 header of tensors, with tables of them and a function that checks a result. It is valid C++ too.
class CHeader {
 public:
  // Throws VerdictError unless `name` is an identifier.
  explicit CHeader(std::string name);

  // Returns the identifier of the array.
  std::string add(Role role, size_t run, const std::string& stem, const ModelTensor& tensor,
                  const NpyArray& array);
  void write(OutputFiles& files, const Path& path, size_t runs) const;

 private:
  std::string name_;
  std::string arrays_;
  std::array<std::vector<std::string>, 3> rows_;  // For each role.
};

}  // namespace tosakit
