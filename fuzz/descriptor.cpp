// The first line of an input names a case of the suite in $TOSAKIT_FUZZ_SUITE, and the rest takes the place
// of its desc.json. Both of that file's readers get it.
#include <algorithm>
#include <fstream>

#include "cases/test_case.h"
#include "verif/suite/case_reader.h"
#include "verif/sweep/judge.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tosakit;
  static const Path suite = std::getenv("TOSAKIT_FUZZ_SUITE");
  static const std::vector<verif::CaseLocation> cases = verif::find_cases({&suite, 1});
  static const verif::System system = verif::built_in_systems().at("reference");

  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::string_view name = input.substr(0, input.find('\n'));
  const auto found = std::ranges::find(cases, name, &verif::CaseLocation::name);
  if (found == cases.end()) return -1;
  const Path descriptor = Path(found->descriptor).replace_filename("fuzzed.json");
  std::ofstream(descriptor) << input.substr(name.size());

  static_cast<void>(verdict_of([&] {
    std::optional<ModelRunner> runner;
    const CaseOptions options{.run = {.max_loop_iterations = 20}, .last_stage = CaseStage::evaluate};
    run_case(open_case({descriptor}).value(), options, runner).throw_unless_ok();
  }));
  static_cast<void>(verdict_of([&] {
    verif::Case test;
    verif::read_case({found->name, descriptor}, test, [](const verif::Case&) { return true; });
    verif::judge(test, system, {.timeout = 1});
  }));
  return 0;
}
