#include "reference_model/custom_ops.h"

#include <dlfcn.h>

#include "reference_model/custom_op_abi.h"

namespace tosakit {
namespace {

std::vector<tosakit_tensor> views_of(std::span<const Tensor* const> tensors) {
  std::vector<tosakit_tensor> views;
  for (const Tensor* tensor : tensors) {
    views.push_back({static_cast<uint32_t>(tensor->type()), static_cast<uint32_t>(tensor->rank()),
                     tensor->shape().data(), static_cast<size_t>(tensor->size()), tensor->buffer().data()});
  }
  return views;
}

Verdict call_library(const tosakit_custom_op& op, const CustomCall& call) {
  const std::vector<tosakit_tensor> inputs = views_of(call.inputs);
  const std::vector<tosakit_tensor> outputs = views_of(call.outputs);
  const Bytes& attributes = call.op.attributes.implementation_attrs;
  const tosakit_custom_call view{inputs.data(),  inputs.size(),     outputs.data(),
                                 outputs.size(), attributes.data(), attributes.size()};
  const char* problem = op.run(&view);
  if (problem == nullptr) return {};
  return {.status = Status::failure, .detail = text("'{}' failed: {}", op.operator_name, problem)};
}

}  // namespace

void CustomOps::add(std::string domain_name, std::string operator_name, CustomKernel kernel) {
  kernels_[{std::move(domain_name), std::move(operator_name)}] = std::move(kernel);
}

Verdict CustomOps::load_library(const std::string& path) {
  return verdict_of([&] {
    void* handle = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) fail("cannot load {}: {}", path, ::dlerror());
    const std::shared_ptr<void> library(handle, ::dlclose);
    auto* entry = reinterpret_cast<decltype(&tosakit_custom_ops)>(::dlsym(handle, "tosakit_custom_ops"));
    if (entry == nullptr) {
      fail(
          "{} does not export tosakit_custom_ops; a library for Arm's C++ interface must be ported to "
          "custom_op_abi.h",
          path);
    }
    const tosakit_custom_op_library* contents = entry();
    if (contents == nullptr || contents->abi_version != TOSAKIT_CUSTOM_OP_ABI_VERSION) {
      fail("{} does not have version {} of the custom operator interface", path,
           int{TOSAKIT_CUSTOM_OP_ABI_VERSION});
    }
    for (const tosakit_custom_op& op : std::span(contents->operators, contents->operator_count)) {
      if (op.domain_name == nullptr || op.operator_name == nullptr || op.run == nullptr) {
        fail("{} lists an operator without a domain, a name or a function", path);
      }
      add(op.domain_name, op.operator_name,
          [library, op](const CustomCall& call) { return call_library(op, call); });
    }
  });
}

const CustomKernel& CustomOps::find(const std::string& domain_name, const std::string& operator_name) const {
  const auto found = kernels_.find({domain_name, operator_name});
  if (found == kernels_.end())
    fail("no custom operator '{}' of domain '{}' is registered", operator_name, domain_name);
  return found->second;
}

}  // namespace tosakit
