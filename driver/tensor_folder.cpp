#include "driver/tensor_folder.h"

#include <algorithm>
#include <cstdio>

#include "driver/stimulus.h"

namespace tosakit {
namespace {

bool names_input(const std::string& stem) {
  int length = 0;
  std::sscanf(stem.c_str(), "run%*u_in%*u%n", &length);
  return std::cmp_equal(length, stem.size());
}

// Not cut short, as a file's name may be longer than a stem of ours.
std::string plain(std::string name) {
  for (char& c : name) c = file_stem({&c, 1})[0];
  return name;
}

}  // namespace

TensorFolder::TensorFolder(Path folder) : folder_(std::move(folder)) {
  for (const std::string& name : list_folder(folder_)) {
    const std::string extension = lower_case(Path(name).extension().string());
    if (name.starts_with('.') || (extension != ".npy" && extension != ".bin" && extension != ".raw"))
      continue;
    files_.emplace(plain(Path(name).stem().string()), name);
  }
}

bool TensorFolder::has_inputs() const {
  return std::ranges::any_of(files_, [](const auto& entry) { return names_input(entry.first); });
}

std::optional<Tensor> TensorFolder::find(const ModelTensor& tensor, const std::vector<std::string>& stems,
                                         size_t run, bool is_last) {
  for (const std::string& prefix : {run_prefix(run), std::string()}) {
    if (prefix.empty() && !is_last) break;
    for (const std::string& stem : stems) {
      const auto [first, end] = files_.equal_range(plain(prefix + stem));
      if (first == end) continue;
      // One tensor may come in several formats, and .npy is the one that says its type.
      std::string chosen = first->second;
      for (auto entry = first; entry != end; ++entry) {
        if (Path(entry->second).stem() != Path(chosen).stem()) {
          fail("{}: both {} and {} could be '{}'", folder_.string(), chosen, entry->second, tensor.name);
        }
        if (lower_case(entry->second).ends_with(".npy")) chosen = entry->second;
      }
      used_.insert(first->first);
      return tensor.read(folder_ / chosen);
    }
  }
  return {};
}

std::optional<Tensor> TensorFolder::layer(const LayerValue& wanted, size_t run, bool is_last) {
  const ModelTensor& layer = *wanted.layer;
  std::vector<std::string> stems = {wanted.stem()};
  // Other tools cannot say which pass of a loop a value is from.
  if (layer.block == kMainBlock && wanted.repetition == 0) {
    if (layer.strict) stems.insert(stems.end(), {layer.stem.substr(1), "tensor_" + layer.stem.substr(1)});
    if (layer.strict && !layer.anonymous) stems.push_back(layer.name.substr(0, layer.name.rfind("#value")));
  }
  return find(layer, stems, run, is_last);
}

std::optional<Tensor> TensorFolder::output(const ModelTensor& port, size_t index, size_t run, bool is_last) {
  return find(port, {text("out{}", index)}, run, is_last);
}

std::vector<std::string> TensorFolder::unused() const {
  std::vector<std::string> names;
  for (const auto& [stem, name] : files_) {
    if (!used_.contains(stem) && !names_input(stem)) names.push_back(name);
  }
  return names;
}

}  // namespace tosakit
