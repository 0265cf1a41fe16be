#include "driver/inspection.h"

#include "driver/compile_custom_op.h"
#include "driver/npu_arena.h"

namespace tosakit {
namespace {

void expect_compiled(const LoadedModel& model) {
  if (!model.npu) fail("{}: it has no Ethos-U command stream; compile it first", model.path.string());
}

}  // namespace

Inspection::Inspection(LoadedModel model, const npu::SystemChoice& system) : model_(std::move(model)) {
  if (!system.files.empty() || !system.system_config.empty() || !system.memory_mode.empty())
    expect_compiled(model_);
  if (model_.npu) {
    compiled_.emplace(model_, system);
    // The summary only asks which operators have a kernel, and a hazard must not stop it.
    model_.add_kernels = [](RunOptions& options) {
      for (const std::string_view domain : {tflite::kCustomDomain, kPartitionDomain})
        options.custom_ops.add(std::string(domain), std::string(kNpuOperatorName), {});
    };
  }
  summary_.emplace(model_);
}

const Verdict& Inspection::verdict() const {
  return summary_->verdict().ok() && compiled_ ? compiled_->verdict() : summary_->verdict();
}

std::string Inspection::as_text(bool list_operators) const {
  return summary_->as_text(list_operators) + (compiled_ ? compiled_->as_text() : "");
}

std::string Inspection::as_json() const { return summary_->as_json(compiled_ ? compiled_->as_json() : "{}"); }

std::string list_commands(const LoadedModel& model) {
  expect_compiled(model);
  return about(model.path.string(), [&] { return disassemble(*model.npu); });
}

}  // namespace tosakit
