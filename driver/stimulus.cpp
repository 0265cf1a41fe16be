#include "driver/stimulus.h"

#include <algorithm>
#include <cstdio>
#include <map>
#include <random>

#include "driver/open_model.h"

namespace tosakit {
namespace {

// In the order of the runs, and within each in the order of the inputs.
std::vector<Path> files_in(const Path& folder, size_t input_count) {
  std::map<std::pair<size_t, size_t>, Path> found;
  for (const std::string& name : list_folder(folder)) {
    size_t run = 0;
    size_t index = 0;
    int length = 0;
    if (std::sscanf(name.c_str(), "run%9zu_in%9zu%n", &run, &index, &length) != 2) continue;
    const std::string extension = lower_case(name.substr(length));
    if (extension != ".npy" && extension != ".bin") continue;
    if (index >= input_count) fail("{}: the model has only {} inputs", (folder / name).string(), input_count);
    // Sorted, a .npy comes after the .bin that `golden` writes beside it.
    Path& slot = found[{run, index}];
    if (!slot.empty() && slot.stem() != Path(name).stem()) {
      fail("{}: both {} and {} are input {} of run {}", folder.string(), slot.filename().string(), name,
           index, run);
    }
    slot = folder / name;
  }
  std::vector<Path> files;
  const size_t runs = found.empty() ? 1 : found.rbegin()->first.first + 1;
  for (size_t run = 0; run < runs; ++run) {
    for (size_t index = 0; index < input_count; ++index) {
      const auto entry = found.find({run, index});
      if (entry == found.end()) fail("{}: it has no {}.npy", folder.string(), port_stem(run, "in", index));
      files.push_back(entry->second);
    }
  }
  return files;
}

// Narrow integers cover their range. Wide ones are mostly counts and indices, so they stay small.
Tensor random_tensor(const ModelTensor& port, std::mt19937_64& random) {
  Tensor tensor = Tensor::uninitialized(port.type, port.shape);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const uint64_t bits = random();
    if (is_float(port.type)) {
      tensor.set_real(i, static_cast<double>(bits >> 40) * 0x1p-23 - 1);
    } else if (bit_width(port.type) > 16) {
      tensor.set_integer(i, static_cast<int64_t>(bits % 4));
    } else {
      const IntegerRange range = range_of(port.type);
      tensor.set_integer(i, range.min + static_cast<int64_t>(bits % (range.max - range.min + 1)));
    }
  }
  return tensor;
}

Shape fitted_shape(const ModelTensor& port, const Path& file) {
  if (port.dynamic_axes.empty()) return port.shape;
  const Buffer bytes = read_file(file, FileAccess::map);
  if (!is_npy(bytes)) return port.shape;
  const Shape given = about(file.string(), [&] { return parse_npy(bytes).value().shape; });
  Shape shape = port.shape;
  if (given.size() != shape.size()) return shape;
  for (const int64_t axis : port.dynamic_axes) shape[axis] = given[axis];
  return shape;
}

}  // namespace

std::string run_prefix(size_t run) { return text("run{:02}_", run); }

std::string port_stem(size_t run, std::string_view direction, size_t index) {
  return text("{}{}{}", run_prefix(run), direction, index);
}

Stimulus::Stimulus(const RunSetup& setup)
    : model_(open_model(setup.model, {.release = setup.release}).value()),
      files_(setup.inputs.files),
      seed_(setup.inputs.seed.value_or(0)),
      runs_(setup.inputs.runs) {
  const InputSource& source = setup.inputs;
  const size_t count = model_.inputs.size();
  const bool from_files = !files_.empty() || source.folder;
  if ((!files_.empty() && source.folder) || (from_files && (source.seed || source.runs != 1))) {
    fail("give the inputs in one way: as files, as a folder, or by a seed and a number of runs");
  }
  if (source.folder) files_ = files_in(*source.folder, count);
  if (files_.empty()) return;
  if (count == 0 || files_.size() % count != 0) {
    fail("{}: it has {} inputs, and {} files were given", setup.model.string(), count, files_.size());
  }
  runs_ = files_.size() / count;
  std::vector<Shape> shapes;
  for (size_t index = 0; index < count; ++index)
    shapes.push_back(fitted_shape(model_.inputs[index], files_[index]));
  if (shapes != input_shapes()) model_ = open_model(setup.model, {shapes, setup.release}).value();
}

std::vector<Shape> Stimulus::input_shapes() const {
  std::vector<Shape> shapes;
  shapes.reserve(model_.inputs.size());
  for (const ModelTensor& input : model_.inputs) shapes.push_back(input.shape);
  return shapes;
}

std::vector<Tensor> Stimulus::inputs(size_t run) const {
  if (files_.empty()) return random_inputs(model_, seed_, run);
  std::vector<Tensor> values;
  values.reserve(model_.inputs.size());
  for (const ModelTensor& port : model_.inputs)
    values.push_back(port.read(files_[run * model_.inputs.size() + values.size()]));
  return values;
}

std::vector<Tensor> random_inputs(const LoadedModel& model, uint64_t seed, size_t run) {
  std::seed_seq seeds{seed & UINT32_MAX, seed >> 32, uint64_t{run}};
  std::mt19937_64 random(seeds);
  std::vector<Tensor> values;
  values.reserve(model.inputs.size());
  for (const ModelTensor& port : model.inputs) values.push_back(random_tensor(port, random));
  return values;
}

void add_ports(OutputFiles& files, const Path& folder, size_t run, std::string_view direction,
               const std::vector<ModelTensor>& ports, const std::vector<Tensor>& values) {
  for (size_t index = 0; index < ports.size(); ++index) {
    ports[index].write_npy(files, folder / (port_stem(run, direction, index) + ".npy"), values[index]);
  }
}

std::vector<std::string> list_folder(const Path& folder) {
  std::error_code error;
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    names.push_back(entry.path().filename().string());
  }
  if (error) fail("cannot read the folder {}: {}", folder.string(), error.message());
  std::ranges::sort(names);
  return names;
}

void make_folder(const Path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail("cannot make the folder {}: {}", folder.string(), error.message());
}

}  // namespace tosakit
