#pragma once

#include <memory>

namespace tosakit {

// What a node derives from its constants, such as packed weights. It is kept from the second use on, so a
// program that runs a graph once never holds more than one node's.
template <class T>
class Prepared {
 public:
  // `make` returns a std::shared_ptr<T>.
  template <class Make>
  std::shared_ptr<const T> get(const Make& make) {
    if (kept_) return kept_;
    std::shared_ptr<const T> made = make();
    if (used_) kept_ = made;
    used_ = true;
    return made;
  }

 private:
  std::shared_ptr<const T> kept_;
  bool used_ = false;
};

}  // namespace tosakit
