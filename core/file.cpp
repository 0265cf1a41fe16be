#include "core/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "core/verdict.h"

namespace tosakit {
namespace {

[[noreturn]] void fail_on(std::string_view action, const Path& path, int error = errno) {
  fail("cannot {} {}: {}", action, path.string(), std::generic_category().message(error));
}

class Descriptor {
 public:
  Descriptor(const Path& path, int flags) : number_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  ~Descriptor() { close(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] int number() const { return number_; }
  bool close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

 private:
  int number_;
};

// A pipe does not tell its size, so `expected` is only where to start.
Buffer read_all(const Descriptor& file, const Path& path, size_t expected) {
  Buffer buffer = Buffer::allocate(expected + 1);
  for (size_t size = 0;;) {
    if (size == buffer.size()) {
      const Buffer full = std::exchange(buffer, Buffer::allocate(2 * size));
      std::ranges::copy(full.bytes(), buffer.data());
    }
    const ssize_t count = ::read(file.number(), buffer.data() + size, buffer.size() - size);
    if (count == 0) return buffer.slice(0, size);
    if (count < 0 && errno != EINTR) fail_on("read", path);
    size += std::max<ssize_t>(count, 0);
  }
}

void write_all(Descriptor& file, const Path& path, std::initializer_list<std::span<const std::byte>> parts) {
  for (std::span<const std::byte> part : parts) {
    while (!part.empty()) {
      const ssize_t count = ::write(file.number(), part.data(), part.size());
      if (count < 0 && errno != EINTR) fail_on("write", path);
      part = part.subspan(std::max<ssize_t>(count, 0));
    }
  }
  if (!file.close()) fail_on("write", path);
}

}  // namespace

Buffer read_file(const Path& path, FileAccess access) {
  const Descriptor file(path, O_RDONLY);
  struct stat status {};
  if (file.number() < 0 || ::fstat(file.number(), &status) != 0) fail_on("read", path);
  if (S_ISCHR(status.st_mode)) fail("cannot read {}: it is a device, not a file", path.string());
  const auto size = static_cast<size_t>(status.st_size);
  if (access == FileAccess::copy || !S_ISREG(status.st_mode) || size == 0) return read_all(file, path, size);

  void* mapping = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.number(), 0);
  if (mapping == MAP_FAILED) fail_on("read", path);
  return {{static_cast<std::byte*>(mapping), [size](std::byte* start) { ::munmap(start, size); }}, size};
}

OutputFiles::~OutputFiles() {
  for (const Pending& file : pending_) ::unlink(file.temporary.c_str());
}

void OutputFiles::add(const Path& path, std::initializer_list<std::span<const std::byte>> parts) {
  struct stat status {};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {  // A pipe or /dev/null must not be replaced.
    Descriptor stream(path, O_WRONLY);
    if (stream.number() < 0) fail_on("write", path);
    return write_all(stream, path, parts);
  }
  if (exists ? ::access(path.c_str(), W_OK) != 0 : errno != ENOENT) fail_on("write", path);

  const Path target = exists && is_symlink(path) ? canonical(path) : path;
  for (size_t attempt = pending_.size();; ++attempt) {
    const Path temporary = target.parent_path() / text(".tosakit-{}-{}.tmp", ::gettid(), attempt);
    Descriptor file(temporary, O_WRONLY | O_CREAT | O_EXCL);
    if (file.number() < 0 && errno == EEXIST) continue;
    if (file.number() < 0) fail_on("write", path);
    pending_.push_back({temporary, target});
    if (exists) ::fchmod(file.number(), status.st_mode);
    return write_all(file, path, parts);
  }
}

void OutputFiles::commit() {
  for (const Pending& file : pending_) {
    if (::rename(file.temporary.c_str(), file.path.c_str()) != 0) fail_on("write", file.path);
  }
  pending_.clear();
}

void write_file(const Path& path, std::string_view contents) {
  OutputFiles files;
  files.add(path, contents);
  files.commit();
}

}  // namespace tosakit
