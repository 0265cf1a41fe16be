#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/buffer.h"

namespace flatbuffers {
class Table;
}

namespace tosakit {

// A table of a FlatBuffer, read by field position, so that one reader serves several versions of a schema.
// Each access is verified first, and throws VerdictError if the file is damaged. An absent table reads as
// one with no fields.
class FlatTable {
 public:
  // Fails unless the buffer has the four-letter identifier. `kind` names the format in messages.
  static FlatTable root(const Buffer& bytes, const char* identifier, std::string_view kind);

  explicit operator bool() const { return table_ != nullptr; }
  [[nodiscard]] bool has(size_t field) const;
  // One more than the position of the last field that is present.
  [[nodiscard]] size_t field_count() const;

  template <class T>
  [[nodiscard]] T scalar(size_t field, T absent = {}) const {
    if constexpr (std::is_same_v<T, bool>) {
      return scalar<uint8_t>(field, absent) != 0;
    } else {
      read_scalar(field, &absent, sizeof(T));
      return absent;
    }
  }

  template <class T>
  [[nodiscard]] std::vector<T> vector(size_t field) const {
    std::vector<T> values(vector_size(field, sizeof(T)));
    read_vector(field, values.data(), values.size() * sizeof(T));
    return values;
  }

  // A vector of bytes, sharing the file's buffer.
  [[nodiscard]] Buffer bytes(size_t field) const;
  [[nodiscard]] std::string string(size_t field) const;
  [[nodiscard]] std::vector<std::string> strings(size_t field) const;
  [[nodiscard]] FlatTable table(size_t field) const;
  [[nodiscard]] std::vector<FlatTable> tables(size_t field) const;

 private:
  struct File;

  FlatTable(std::shared_ptr<File> file, const uint8_t* table);
  [[nodiscard]] const uint8_t* follow(size_t field) const;
  [[nodiscard]] size_t vector_size(size_t field, size_t element_size) const;
  void read_scalar(size_t field, void* value, size_t size) const;
  void read_vector(size_t field, void* values, size_t size) const;

  std::shared_ptr<File> file_;
  const flatbuffers::Table* table_;
};

}  // namespace tosakit
