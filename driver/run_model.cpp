#include "driver/run_model.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <nlohmann/json.hpp>

#include "core/printable.h"

namespace tosakit {
namespace {

constexpr int kReportVersion = 1;
constexpr int64_t kElementsShown = 8;

template <class Work>
auto timed(double& seconds, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  auto result = work();
  seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return result;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::string preview(const ModelTensor& port, const Tensor& value) {
  std::vector<std::string> numbers;
  for (int64_t i = 0; i < std::min(value.size(), kElementsShown); ++i) {
    numbers.push_back(is_float(port.type) ? text("{:g}", port.number_at(value, i))
                                          : text("{}", port.number_at(value, i)));
  }
  if (value.size() > kElementsShown) numbers.emplace_back("...");
  return text("'{}' {}: {}", printable(port.name), port.type_and_shape(), join(numbers));
}

// The first inference packs weights, so it is left out.
std::vector<OperatorTime> profile(const LoadedModel& model, const RunRequest& request,
                                  const std::vector<Tensor>& inputs) {
  Session session = Session::open(model, request.options, Record::times).value();
  std::vector<OperatorTime> times = session.run(inputs).value().times;
  std::map<std::string, std::vector<double>> samples;
  for (uint64_t pass = 0; pass < std::max<uint64_t>(request.repeat, 1); ++pass) {
    const Inference inference = session.run(inputs).value();
    for (const OperatorTime& time : inference.times) samples[time.description].push_back(time.seconds);
  }
  for (OperatorTime& time : times) {
    if (samples.contains(time.description)) time.seconds = median(samples[time.description]);
  }
  return times;
}

void add_files(OutputFiles& files, const RunRequest& request, const LoadedModel& model, size_t run,
               const std::vector<Tensor>& inputs, const Inference& inference) {
  if (const auto& folder = request.output_folder) {
    make_folder(*folder);
    if (request.inputs.seed) add_ports(files, *folder, run, "in", model.inputs, inputs);
    add_ports(files, *folder, run, "out", model.outputs, inference.outputs);
  }
  if (const auto& folder = request.dump_folder) {
    make_folder(*folder);
    add_ports(files, *folder, run, "in", model.inputs, inputs);
    add_ports(files, *folder, run, "out", model.outputs, inference.outputs);
    for (const LayerValue& found : inference.layers) {
      found.layer->write_npy(files, *folder / (run_prefix(run) + found.stem() + ".npy"), found.value);
    }
  }
}

RunReport run(const RunRequest& request) {
  RunReport report;
  const Stimulus stimulus = timed(report.open_seconds, [&] { return Stimulus(request); });
  const LoadedModel& model = stimulus.model();
  const Record record = request.dump_folder ? Record::layers : Record::nothing;
  Session session =
      timed(report.prepare_seconds, [&] { return Session::open(model, request.options, record).value(); });
  if (!request.inputs.given() && !model.inputs.empty()) fail("give the inputs with -i, --inputs or --seed");

  OutputFiles files;
  std::vector<Tensor> inputs;
  std::vector<double> times;
  const auto infer = [&] { return timed(times.emplace_back(), [&] { return session.run(inputs).value(); }); };
  for (; report.runs < stimulus.runs(); ++report.runs) {
    inputs = stimulus.inputs(report.runs);
    const Inference inference = infer();
    add_files(files, request, model, report.runs, inputs, inference);
    if (report.runs + 1 < stimulus.runs()) continue;
    for (size_t i = 0; i < model.outputs.size(); ++i)
      report.outputs.push_back(preview(model.outputs[i], inference.outputs[i]));
  }
  report.first_seconds = times[0];
  if (request.repeat > 0) {
    if (record != Record::nothing) session = Session::open(model, request.options).value();
    times.clear();
    while (times.size() < request.repeat) infer();
  }
  report.median_seconds = median(times);
  report.best_seconds = std::ranges::min(times);
  if (request.profile) report.profile = profile(model, request, inputs);
  report.notes = model.collected_notes();
  report.late_verdict = model.collected_verdict();
  files.commit();
  return report;
}

}  // namespace

std::string RunReport::as_text(bool with_times) const {
  std::string lines;
  for (size_t i = 0; i < outputs.size(); ++i)
    lines += text("{} {}\n", port_stem(runs - 1, "out", i), outputs[i]);
  double total = 0;
  for (const OperatorTime& time : profile) total += time.seconds;
  for (const OperatorTime& time : profile) {
    lines +=
        text("{:9.3f} ms {:5.1f}%  {}\n", 1e3 * time.seconds, 100 * time.seconds / total, time.description);
  }
  if (with_times) {
    lines +=
        text("open {:.3f} ms, prepare {:.3f} ms, first inference {:.3f} ms, median inference {:.3f} ms\n",
             1e3 * open_seconds, 1e3 * prepare_seconds, 1e3 * first_seconds, 1e3 * median_seconds);
  }
  return lines;
}

std::string RunReport::as_json() const {
  nlohmann::ordered_json json = {{"version", kReportVersion},       {"runs", runs},
                                 {"open_ms", 1e3 * open_seconds},   {"prepare_ms", 1e3 * prepare_seconds},
                                 {"first_ms", 1e3 * first_seconds}, {"median_ms", 1e3 * median_seconds},
                                 {"best_ms", 1e3 * best_seconds},   {"notes", notes}};
  for (const OperatorTime& time : profile) {
    json["profile"].push_back({{"operator", time.description}, {"ms", 1e3 * time.seconds}});
  }
  return json.dump(2) + '\n';
}

Result<RunReport> run_model(const RunRequest& request) {
  return capture([&] { return run(request); });
}

}  // namespace tosakit
