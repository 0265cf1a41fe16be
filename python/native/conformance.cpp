// The native half of tosakit.conform.
#include <pybind11/stl.h>

#include <future>

#include "arrays.h"
#include "reference_model/option_names.h"
#include "verif/report/report_files.h"
#include "verif/report/reports.h"
#include "verif/sweep/choices.h"
#include "verif/sweep/sweep.h"

namespace tosakit::python {
namespace {

using namespace verif;
using Words = std::vector<std::string>;

ModelTensor port_of(const TensorDef& def) { return plain_port(def.name, def.tensor, def.npy_descr); }

// `function` is tosakit.conformance._respond, with the user's system bound.
Response ask(const py::handle& function, const Case& test) {
  py::dict inputs;
  for (const CaseInput& input : test.inputs) {
    if (input.value.has_value())
      inputs[to_str(input.name)] = to_numpy(plain_port(input.name, input.value), input.value);
  }
  py::list outputs;
  for (const CaseOutput& output : test.outputs) outputs.append(to_str(output.name));
  const py::tuple answer = function(to_str(test.name), to_bytes(test.graph_bytes), inputs, outputs);

  constexpr std::string_view kKinds[] = {"results", "illegal", "unsupported", "failed"};
  Response response{.kind = choice_named<Response::Kind>(answer[0].cast<std::string>(), kKinds)};
  if (response.kind != Response::Kind::results) {
    response.cause = "error";
    response.detail = answer[1].cast<std::string>();
    response.log = answer[2].cast<std::string>();
    return response;
  }
  if (test.expects_error) return response;
  const py::list arrays = answer[1];
  const Verdict verdict = verdict_of([&] {
    if (arrays.size() != test.outputs.size())
      fail("it returned {} arrays for {} outputs", arrays.size(), test.outputs.size());
    for (const CaseOutput& output : test.outputs)
      response.results.push_back(
          copy_from_numpy(port_of(declaration_of(test, output)), arrays[response.results.size()]));
  });
  return verdict.ok()
             ? response
             : Response{.kind = Response::Kind::failed, .cause = "no result", .detail = verdict.message()};
}

// It runs on the thread that called conform().
System python_system(const py::handle& function) {
  const auto run = [function](const Case& test, const Deadline&) {
    Response response;
    call_back([&] { response = ask(function, test); });
    return response;
  };
  return {run, best_target()};
}

SweepOptions sweep_options(const py::dict& given) {
  SweepOptions options;
  for (const std::string& path : option<Words>(given, "suites")) options.suites.emplace_back(path);
  options.system_name = option(given, "name");
  Selection& selection = options.selection;
  selection.names = option<Words>(given, "filter");
  selection.excluded_names = option<Words>(given, "exclude");
  selection.operators = option<Words>(given, "ops");
  selection.types = option<Words>(given, "types");
  selection.tags = option<Words>(given, "tags");
  for (const std::string& name : selection.operators) expect_operator_name(name);
  for (const std::string& name : selection.types) expect_type_name(name);
  parse_test_type(option(given, "test_type"), selection.positive, selection.negative);

  JudgeOptions& judge = options.judge;
  judge.features = 0;
  for (const auto& [key, half] :
       {std::pair("profiles", feature::kProfiles), {"extensions", feature::kExtensions}}) {
    for (const std::string& name : option<Words>(given, key)) judge.features |= features_named(name, half);
  }
  judge.level = parsed_option(given, "level", level_named);
  judge.timeout = option<double>(given, "timeout");
  if (!(judge.timeout > 0 && judge.timeout <= 1e9))
    fail("timeout: {} is not a number of seconds above 0", judge.timeout);
  options.reproducer = option(given, "reproducer") + claim_flags(judge);
  options.jobs = option<uint16_t>(given, "jobs");
  options.report = option(given, "json");
  options.resume = option<bool>(given, "resume");
  options.keep_folder = option(given, "keep");
  options.shrink_folder = option(given, "shrink");
  return options;
}

// The calling thread stays free to notice Ctrl-C.
Results sweep_in_background(const System& system, SweepOptions options) {
  std::atomic<bool> stop = false;
  options.judge.stop = &stop;
  auto sweeping = std::async(std::launch::async, [&] { return sweep(system, options); });
  const std::function<void()> check = signal_check();
  while (!stop && sweeping.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
    stop = !verdict_of(check).ok();
  return sweeping.get().value();
}

py::tuple conform(const py::object& system, const py::dict& given) {
  const SweepOptions options = sweep_options(given);
  const bool is_function = !system.is_none();
  const bool is_command = option<bool>(given, "is_command");
  const ReportFiles files{.junit = option(given, "junit"), .html = option(given, "html")};
  const Results results = value_without_gil([&] {
    expect_writable({options.report, files.junit, files.html});
    const std::string& name = options.system_name;
    Results found =
        is_function ? sweep(python_system(system), options).value()
                    : sweep_in_background(is_command ? command_system(name) : system_named(name), options);
    write_reports(found, files);
    return found;
  });
  return py::make_tuple(to_str(as_json(results)), to_str(as_terminal_text(results)));
}

}  // namespace

void add_conformance(py::module_& module) { module.def("conform", conform); }

}  // namespace tosakit::python
