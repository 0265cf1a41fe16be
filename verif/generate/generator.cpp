#include "verif/generate/generator.h"

#include <algorithm>
#include <mutex>

#include "core/thread_pool.h"
#include "core/version.h"
#include "verif/generate/draft.h"
#include "verif/generate/emitter.h"

namespace tosakit::verif {
namespace {

constexpr std::string_view kManifest = "suite.json";
constexpr std::string_view kManifestStart = R"({"format": "tosakit-suite", "version": 1)";
constexpr std::string_view kUnfinished = ".tosakit-unfinished";

void add_cases(Emitter& emitter, const OpDecl& decl) {
  if (decl.family == Family::control_flow) return add_control_flow_cases(emitter, declaration(decl.op));
  if (decl.family == Family::variable) return add_variable_cases(emitter, declaration(decl.op));
  if (decl.op == Op::custom) return;
  if (edition_of(decl.op) == Edition::v1_0) add_operator_cases(emitter, declaration(decl.op));
  if (emitter.options.edition == Edition::v1_0) return;
  if (decl.family == Family::shape && edition_of(decl.op) == Edition::v1_1) add_shape_cases(emitter, decl);
  if (decl.family != Family::shape || decl.op == Op::dim) add_operator_cases(emitter, decl);
  if (decl.unscaled != nullptr) add_operator_cases(emitter, *decl.unscaled);
}

// What an earlier suite left in the folder. Fails if there is anything else, or if it may not be replaced.
std::vector<Path> earlier_suite(const Path& folder, bool replace) {
  const bool is_ours = is_regular_file(folder / kManifest) &&
                       read_file(folder / kManifest).chars().starts_with(kManifestStart);
  std::vector<Path> entries;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (name == kUnfinished) continue;
    if (!is_ours || (name != kManifest && name != "graph" && parse_op(name) == Op::unknown))
      fail("{} holds '{}', which is no part of a generated suite: choose an empty folder", folder.string(),
           name);
    if (!replace)
      fail("{} holds a suite already: choose an empty folder, or pass --replace", folder.string());
    entries.push_back(entry.path());
  }
  return entries;
}

}  // namespace

Result<Coverage> generate(const GenerateOptions& options, FunctionRef<void(const Case&)> sink) {
  return capture([&] {
    Coverage coverage;
    std::mutex mutex;
    const std::span<const OpDecl> operators = all_operators(options.edition);
    // The tasks are the operators, then the graph faults, then each random graph.
    ThreadPool(options.jobs)
        .for_each(operators.size() + 1 + (options.positive ? options.graphs : 0), [&](size_t task) {
          const Op op = task < operators.size() ? operators[task].op : Op::unknown;
          if (!options.selects(op)) return;
          Emitter emitter(options, op, sink);
          if (task < operators.size()) add_cases(emitter, operators[task]);
          if (task == operators.size()) add_graph_faults(emitter);
          if (task > operators.size()) add_random_graph(emitter, task - operators.size() - 1);

          const std::lock_guard lock(mutex);
          OperatorCoverage& total = coverage[op];
          total.positive += emitter.coverage.positive;
          total.negative += emitter.coverage.negative;
          total.rows.merge(emitter.coverage.rows);
          total.rules.merge(emitter.coverage.rules);
        });
    return coverage;
  });
}

Result<Coverage> write_suite(const GenerateOptions& options, const Path& folder, bool replace) {
  const Path unfinished = folder / kUnfinished;
  Result<Coverage> written = capture([&] {
    std::error_code error;
    if (create_directories(folder, error); error)
      fail("cannot make {}: {}", folder.string(), error.message());
    const std::vector<Path> earlier = earlier_suite(folder, replace);
    remove_all(unfinished);
    Coverage coverage =
        generate(options, [&](const Case& test) { write_case(test, unfinished / test.name); }).value();
    size_t count = 0;
    for (const auto& [op, covered] : coverage) count += covered.positive + covered.negative;
    if (count == 0)
      fail("the options select no case{}",
           options.edition == Edition::v1_0 ? "; those of the 1.1 draft need --tosa-version 1.1" : "");
    write_file(unfinished / kManifest, text(R"({}, "tosakit": "{}", "seed": {}, "cases": {}}})"
                                            "\n",
                                            kManifestStart, release(), options.seed, count));

    for (const Path& entry : earlier) remove_all(entry);
    const std::vector<Path> made(std::filesystem::directory_iterator(unfinished), {});
    for (const Path& entry : made) rename(entry, folder / entry.filename());
    return coverage;
  });
  std::error_code ignored;
  remove_all(unfinished, ignored);
  return written;
}

}  // namespace tosakit::verif
