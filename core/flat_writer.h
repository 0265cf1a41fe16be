#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/buffer.h"

namespace tosakit {

// Writes a FlatBuffer by field position, children before the tables that refer to them. Throws VerdictError
// if it would pass the format's 2 GB.
class FlatWriter {
 public:
  // A string, vector or table that has been written. The default refers to nothing.
  struct Ref {
    uint32_t offset = 0;
  };

  // A number, which is left out if it equals the schema's default, or a reference.
  class Field {
   public:
    Field(size_t position, Ref child)
        : position_(position), bits_(child.offset), present_(child.offset != 0) {}
    template <class T>
    Field(size_t position, T value, T schema_default = {})
        : position_(position), size_(sizeof(T)), present_(value != schema_default) {
      std::memcpy(&bits_, &value, sizeof(T));
    }

   private:
    friend FlatWriter;

    size_t position_;
    size_t size_ = 0;  // Of a number.
    uint64_t bits_ = 0;
    bool present_;
  };

  FlatWriter();
  ~FlatWriter();
  FlatWriter(const FlatWriter&) = delete;
  FlatWriter& operator=(const FlatWriter&) = delete;

  Ref string(std::string_view value);
  Ref strings(std::span<const std::string> values);
  Ref bytes(std::span<const std::byte> values, size_t alignment) { return elements(values, 1, alignment); }
  template <class T>
  Ref vector(const std::vector<T>& values, size_t alignment = sizeof(T)) {
    return elements(std::as_bytes(std::span(values)), sizeof(T), alignment);
  }
  Ref table(const std::vector<Field>& fields);
  Ref tables(std::span<const Ref> children);

  Buffer finish(Ref root, const char* identifier);

 private:
  struct Builder;

  Ref elements(std::span<const std::byte> values, size_t element_size, size_t alignment);
  void reserve(size_t size) const;

  std::unique_ptr<Builder> builder_;
};

}  // namespace tosakit
