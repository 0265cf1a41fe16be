#include "driver/diff_models.h"

#include <nlohmann/json.hpp>

#include "core/printable.h"
#include "driver/open_model.h"
#include "driver/tensor_folder.h"

namespace tosakit {
namespace {

constexpr int kReportVersion = 1;
constexpr size_t kMostListed = 10;

// What model A is compared with.
class Other {
 public:
  Other() = default;
  virtual ~Other() = default;
  Other(const Other&) = delete;
  Other& operator=(const Other&) = delete;

  virtual void start_run(size_t run, const std::vector<Tensor>& inputs) = 0;
  // Its value for a layer or an output of A, if it has one.
  virtual std::optional<Tensor> layer(const LayerValue& wanted) = 0;
  virtual std::optional<Tensor> output(const ModelTensor& port, size_t index) = 0;
  [[nodiscard]] virtual std::vector<std::string> notes() const = 0;
  [[nodiscard]] virtual Verdict late_verdict() const { return {}; }
};

bool alike(const ModelTensor& a, const ModelTensor& b) {
  return a.type == b.type && element_count(a.shape) == element_count(b.shape);
}

class OtherModel : public Other {
 public:
  OtherModel(const DiffRequest& request, const Stimulus& stimulus)
      : model_(open_like(request.b, request.release, stimulus)),
        session_(Session::open(model_, request.options, Record::layers).value()),
        same_numbering_(model_.layers.size() == stimulus.model().layers.size()) {}

  void start_run(size_t /*run*/, const std::vector<Tensor>& inputs) override {
    std::vector<Tensor> own;
    own.reserve(inputs.size());
    for (const ModelTensor& port : model_.inputs)
      own.emplace_back(port.type, port.shape, inputs[own.size()].buffer());
    inference_ = session_.run(std::move(own)).value();
    by_name_.clear();
    for (const LayerValue& found : inference_.layers) by_name_[found.layer->name].push_back(&found);
    asked_.clear();
  }

  std::optional<Tensor> layer(const LayerValue& wanted) override {
    const std::vector<const LayerValue*>& values = by_name_[wanted.layer->name];
    const size_t pass = asked_[wanted.layer->name]++;
    if (pass >= values.size()) return {};
    const ModelTensor& own = *values[pass]->layer;
    if (!alike(own, *wanted.layer) || (own.anonymous && wanted.layer->anonymous && !same_numbering_))
      return {};
    return values[pass]->value;
  }

  std::optional<Tensor> output(const ModelTensor& /*port*/, size_t index) override {
    return inference_.outputs[index];
  }

  [[nodiscard]] std::vector<std::string> notes() const override { return model_.collected_notes(); }

  [[nodiscard]] Verdict late_verdict() const override { return model_.collected_verdict(); }

 private:
  static LoadedModel open_like(const Path& path, tflite::Release release, const Stimulus& stimulus) {
    const LoadedModel& first = stimulus.model();
    LoadedModel model = open_model(path, {.release = release}).value();
    const auto is_dynamic = [](const ModelTensor& port) { return !port.dynamic_axes.empty(); };
    if (model.inputs.size() == first.inputs.size() &&
        !std::ranges::equal(model.inputs, first.inputs, alike) &&
        std::ranges::any_of(model.inputs, is_dynamic)) {
      model = open_model(path, {stimulus.input_shapes(), release}).value();
    }
    for (const auto ports : {&LoadedModel::inputs, &LoadedModel::outputs}) {
      if (std::ranges::equal(first.*ports, model.*ports, alike)) continue;
      const auto list = [&](const LoadedModel& of) {
        return join(of.*ports, ", ", std::mem_fn(&ModelTensor::type_and_shape));
      };
      fail("the models' {} differ: {} has ({}), and {} has ({})",
           ports == &LoadedModel::inputs ? "inputs" : "outputs", first.path.string(), list(first),
           path.string(), list(model));
    }
    return model;
  }

  LoadedModel model_;
  Session session_;
  bool same_numbering_;
  Inference inference_;
  std::map<std::string_view, std::vector<const LayerValue*>> by_name_;
  std::map<std::string_view, size_t> asked_;
};

class OtherFolder : public Other {
 public:
  OtherFolder(TensorFolder folder, size_t runs) : folder_(std::move(folder)), runs_(runs) {}

  void start_run(size_t run, const std::vector<Tensor>& /*inputs*/) override { run_ = run; }
  std::optional<Tensor> layer(const LayerValue& wanted) override {
    return folder_.layer(wanted, run_, is_last());
  }
  std::optional<Tensor> output(const ModelTensor& port, size_t index) override {
    return folder_.output(port, index, run_, is_last());
  }

  [[nodiscard]] std::vector<std::string> notes() const override {
    std::vector<std::string> names = folder_.unused();
    const size_t count = names.size();
    if (count == 0 || !is_last()) return {};
    names.resize(std::min(count, kMostListed));
    return {printable(text("{} of the files match no operator's output, and were not compared: {}{}", count,
                           join(names), count > names.size() ? ", ..." : ""))};
  }

 private:
  [[nodiscard]] bool is_last() const { return run_ + 1 == runs_; }

  TensorFolder folder_;
  size_t runs_;
  size_t run_ = 0;
};

void compare_run(const DiffRequest& request, const LoadedModel& model, const Inference& inference,
                 Other& other, DiffReport& report) {
  const auto check = [&](const ModelTensor& tensor, const Tensor& a, const std::optional<Tensor>& b,
                         std::string stem, const std::string& place) -> size_t {
    if (!b) return 0;
    Difference difference = compare(tensor, a, *b, request.tolerance);
    if (difference.count > 0)
      report.divergences.push_back({report.runs, tensor, std::move(stem), place, std::move(difference)});
    return 1;
  };
  for (const LayerValue& found : inference.layers) {
    report.layers_compared +=
        check(*found.layer, found.value, other.layer(found), found.stem(), found.layer->producer);
  }
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    const ModelTensor& port = model.outputs[i];
    report.outputs_compared += check(port, inference.outputs[i], other.output(port, i), text("out{}", i),
                                     printable(text("output {} '{}'", i, port.name)));
  }
}

DiffReport diff(const DiffRequest& request) {
  std::optional<TensorFolder> folder;
  RunSetup setup = request;
  InputSource& source = setup.inputs;
  if (std::error_code ignored; std::filesystem::is_directory(request.b, ignored)) {
    folder.emplace(request.b);
    if (!source.given() && folder->has_inputs()) source.folder = request.b;
  }
  const Stimulus stimulus(setup);
  const LoadedModel& model = stimulus.model();
  if (folder && !source.given() && !model.inputs.empty()) {
    fail("{}: it has no run00_in0.npy, so give the inputs that its tensors came from with -i",
         request.b.string());
  }
  Session session = Session::open(model, request.options, Record::layers).value();
  std::unique_ptr<Other> other;
  if (folder) {
    other = std::make_unique<OtherFolder>(std::move(*folder), stimulus.runs());
  } else {
    other = std::make_unique<OtherModel>(request, stimulus);
  }

  DiffReport report;
  for (; report.runs < stimulus.runs() && report.divergences.empty(); ++report.runs) {
    const std::vector<Tensor> inputs = stimulus.inputs(report.runs);
    const Inference inference = session.run(inputs).value();
    other->start_run(report.runs, inputs);
    compare_run(request, model, inference, *other, report);
  }
  if (report.layers_compared + report.outputs_compared == 0) {
    fail("{} has no tensor of {} to compare; `tosakit inspect --operators` shows what files should be called",
         request.b.string(), request.model.string());
  }
  report.notes = model.collected_notes();
  for (std::string& note : other->notes()) report.notes.push_back(std::move(note));
  report.late_verdict = model.collected_verdict();
  if (report.late_verdict.ok()) report.late_verdict = other->late_verdict();
  return report;
}

std::string number_text(const ModelTensor& tensor, double number) {
  return is_float(tensor.type) ? text("{}", static_cast<float>(number)) : text("{}", number);
}

std::string extent(const Divergence& found) {
  const Difference& d = found.difference;
  return text("{} of {} elements differ, by at most {}", d.count, d.total,
              number_text(found.tensor, d.largest));
}

}  // namespace

std::string DiffReport::as_text() const {
  const auto counted = [](size_t count, std::string_view noun) {
    return text("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  const std::string scope = text("{} and {} in {}", counted(layers_compared, "layer value"),
                                 counted(outputs_compared, "output"), counted(runs, "run"));
  if (divergences.empty()) return text("No difference: compared {}.\n", scope);
  const Divergence& first = divergences[0];
  const Difference& d = first.difference;
  std::string lines = text(
      "First difference, in run {}: {}\n  {} is {}\n  {} and on average {:.4g}\n  first at {}: {} against "
      "{}\n",
      first.run, first.place, first.stem, first.tensor.type_and_shape(), extent(first), d.mean,
      to_string(d.first_index), number_text(first.tensor, d.first_a), number_text(first.tensor, d.first_b));
  // The outputs come last, and matter most after the first.
  for (size_t i = 1; i < divergences.size(); ++i) {
    const Divergence& later = divergences[i];
    if (i < kMostListed || later.tensor.producer.empty())
      lines += text("Then {}: {}\n", later.place, extent(later));
  }
  return lines + text("Differences in {} of {}.\n", divergences.size(), scope);
}

std::string DiffReport::as_json() const {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  for (const Divergence& found : divergences) {
    const Difference& d = found.difference;
    list.push_back({{"run", found.run},
                    {"operator", found.place},
                    {"tensor", found.stem},
                    {"name", printable(found.tensor.name)},
                    {"type", found.tensor.type_name()},
                    {"shape", found.tensor.shape},
                    {"count", d.count},
                    {"total", d.total},
                    {"largest", d.largest},
                    {"mean", d.mean},
                    {"first_index", d.first_index},
                    {"a", d.first_a},
                    {"b", d.first_b}});
  }
  const Json json = {{"version", kReportVersion},
                     {"equal", divergences.empty()},
                     {"runs", runs},
                     {"layers_compared", layers_compared},
                     {"outputs_compared", outputs_compared},
                     {"differences", list},
                     {"notes", notes}};
  return json.dump(2) + '\n';
}

Result<DiffReport> diff_models(const DiffRequest& request) {
  return capture([&] { return diff(request); });
}

}  // namespace tosakit
