#pragma once

#include <type_traits>
#include <utility>

namespace tosakit {

template <class Signature>
class FunctionRef;

// A callable parameter that neither owns nor allocates.
template <class R, class... Args>
class FunctionRef<R(Args...)> {
 public:
  template <class F>
    requires std::is_invocable_r_v<R, const F&, Args...>
  FunctionRef(const F& callable)
      : callable_(&callable), invoke_([](const void* erased, Args... arguments) -> R {
          return (*static_cast<const F*>(erased))(std::forward<Args>(arguments)...);
        }) {}

  R operator()(Args... arguments) const { return invoke_(callable_, std::forward<Args>(arguments)...); }

 private:
  const void* callable_;
  R (*invoke_)(const void*, Args...);
};

}  // namespace tosakit
