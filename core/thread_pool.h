#pragma once

#include <cstddef>
#include <memory>

#include "core/function_ref.h"

namespace tosakit {

// Shares loops between the calling thread and helpers, which start when first needed. One thread at a
// time may use a pool.
class ThreadPool {
 public:
  // `threads` counts the caller; 0 means one for each CPU that the process may use.
  explicit ThreadPool(size_t threads = 1);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  [[nodiscard]] size_t size() const { return size_; }

  // Calls `task(index)` for each index below `count`. If tasks throw, the exception of the lowest index
  // is rethrown, so the outcome does not depend on the number of threads.
  void for_each(size_t count, FunctionRef<void(size_t)> task);

  // Splits [0, count) into at most one range for each thread, of `grain` items or more, and calls
  // `task(begin, end)` for each.
  void for_ranges(size_t count, size_t grain, FunctionRef<void(size_t, size_t)> task);

 private:
  class Helpers;

  size_t size_;
  std::unique_ptr<Helpers> helpers_;
};

}  // namespace tosakit
