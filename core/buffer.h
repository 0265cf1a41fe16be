#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace tosakit {

// Bytes with shared ownership: an allocation, a mapped file, or a part of either.
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::shared_ptr<std::byte> data, size_t size) : data_(std::move(data)), size_(size) {}

  // Uninitialised, and aligned for any vector. Fails with the size if memory cannot hold it.
  static Buffer allocate(size_t size);
  // Fails at once for a size that the machine's memory and swap could never hold.
  static void expect_room(size_t size);
  static Buffer copy_of(std::span<const std::byte> bytes);

  // Keeps the whole buffer alive.
  [[nodiscard]] Buffer slice(size_t offset, size_t size) const {
    return {{data_, data_.get() + offset}, size};
  }

  explicit operator bool() const { return data_ != nullptr; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return {data_.get(), size_}; }
  [[nodiscard]] std::string_view chars() const { return {data<const char>(), size_}; }

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(data_.get());
  }

 private:
  std::shared_ptr<std::byte> data_;
  size_t size_ = 0;
};

}  // namespace tosakit
