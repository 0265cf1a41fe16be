#include "core/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace tosakit {
namespace {

size_t usable_cpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

// The next operator is usually microseconds away, sooner than a sleeping thread can be woken.
void await_change(const std::atomic<uint32_t>& value, uint32_t old) {
  constexpr int kPolls = 1000;
  for (int poll = 0; poll < kPolls && value.load() == old; ++poll) std::this_thread::yield();
  value.wait(old);
}

}  // namespace

class ThreadPool::Helpers {
 public:
  ~Helpers() {
    stopping_ = true;
    announce();
    for (std::thread& thread : threads_) thread.join();
  }

  void run(size_t helpers, size_t count, FunctionRef<void(size_t)> task) {
    while (threads_.size() < helpers) threads_.emplace_back([this] { serve(); });
    {
      const std::lock_guard lock(mutex_);
      task_ = &task;
      next_ = 0;
      count_ = count;
      failed_index_ = count;
      unfinished_ = static_cast<uint32_t>(count);
    }
    announce();
    work();
    for (uint32_t left = unfinished_; left != 0; left = unfinished_) await_change(unfinished_, left);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  void announce() {
    ++epoch_;
    epoch_.notify_all();
  }

  void serve() {
    for (uint32_t seen = epoch_; !stopping_; seen = epoch_) {
      work();
      await_change(epoch_, seen);
    }
  }

  // Tasks are claimed, not dealt, so a helper that the system has not scheduled delays nothing.
  void work() {
    std::unique_lock lock(mutex_);
    while (next_ < count_) {
      const size_t index = next_++;
      const bool wanted = index < failed_index_;
      lock.unlock();
      std::exception_ptr thrown;
      try {
        if (wanted) (*task_)(index);
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      if (thrown && index < failed_index_) {
        failed_index_ = index;
        failure_ = std::move(thrown);
      }
      if (--unfinished_ == 0) unfinished_.notify_one();
    }
  }

  std::vector<std::thread> threads_;
  std::atomic<uint32_t> epoch_ = 0;
  std::atomic<uint32_t> unfinished_ = 0;
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;
  const FunctionRef<void(size_t)>* task_ = nullptr;
  size_t next_ = 0;
  size_t count_ = 0;
  size_t failed_index_ = 0;
  std::exception_ptr failure_;
};

ThreadPool::ThreadPool(size_t threads) : size_(threads == 0 ? usable_cpus() : threads) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::for_each(size_t count, FunctionRef<void(size_t)> task) {
  if (size_ == 1 || count <= 1) {
    for (size_t index = 0; index < count; ++index) task(index);
    return;
  }
  if (!helpers_) helpers_ = std::make_unique<Helpers>();
  helpers_->run(std::min(size_, count) - 1, count, task);
}

void ThreadPool::for_ranges(size_t count, size_t grain, FunctionRef<void(size_t, size_t)> task) {
  const size_t parts = std::clamp<size_t>(count / std::max<size_t>(grain, 1), 1, size_);
  for_each(parts, [&](size_t part) { task(count * part / parts, count * (part + 1) / parts); });
}

}  // namespace tosakit
