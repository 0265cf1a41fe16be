#pragma once

#include <filesystem>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "core/buffer.h"

// These functions throw VerdictError, with the path and the cause.
namespace tosakit {

using Path = std::filesystem::path;

enum class FileAccess : uint8_t {
  copy,
  // Faster, and the bytes take no memory of their own, but the file must not be rewritten while they are
  // in use.
  map,
};

Buffer read_file(const Path& path, FileAccess access = FileAccess::copy);

// Files that appear whole, and only when all of them could be written.
class OutputFiles {
 public:
  OutputFiles() = default;
  ~OutputFiles();
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;

  // Writes the parts, one after another, to a temporary file beside `path`.
  void add(const Path& path, std::initializer_list<std::span<const std::byte>> parts);
  void add(const Path& path, std::string_view contents) { add(path, {std::as_bytes(std::span(contents))}); }

  // Gives every file its name.
  void commit();

 private:
  struct Pending {
    Path temporary;
    Path path;
  };
  std::vector<Pending> pending_;
};

void write_file(const Path& path, std::string_view contents);

}  // namespace tosakit
