#pragma once

#include <map>
#include <set>

#include "driver/session.h"

namespace tosakit {

// A folder of tensors that some tool dumped, as .npy files or bare elements. Files go by the names that
// docs/commands.md lists. The methods throw VerdictError.
class TensorFolder {
 public:
  explicit TensorFolder(Path folder);

  [[nodiscard]] bool has_inputs() const;
  // Nothing, if the folder has no such file. Files without a run's prefix belong to the last run.
  std::optional<Tensor> layer(const LayerValue& wanted, size_t run, bool is_last);
  std::optional<Tensor> output(const ModelTensor& port, size_t index, size_t run, bool is_last);

  // The files that nothing asked for, apart from inputs.
  [[nodiscard]] std::vector<std::string> unused() const;

 private:
  std::optional<Tensor> find(const ModelTensor& tensor, const std::vector<std::string>& stems, size_t run,
                             bool is_last);

  Path folder_;
  std::multimap<std::string, std::string> files_;  // By their file_stem(), without the extension.
  std::set<std::string> used_;
};

}  // namespace tosakit
