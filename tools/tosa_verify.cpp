// A drop-in for Arm's program of the same name.
#include "serialization/npy.h"
#include "tools/cli/command.h"
#include "verif/check/compare.h"
#include "verif/suite/case_reader.h"

namespace tosakit::verif {
namespace {

enum ExitCode : uint8_t { kCompliant = 0, kCannotCheck = 1, kNotCompliant = 2 };

struct Arguments {
  Path descriptor;
  std::string output_name;
  Path result;
  Path reference;
  Path bounds;
};

NpyArray read_array(const Path& path) {
  const Buffer bytes = read_file(path, FileAccess::map);
  return about(path.string(), [&] { return parse_npy(bytes).value(); });
}

Tensor read_reference(const Path& path, const Criterion& criterion) {
  if (path.empty()) return {};
  const NpyArray array = read_array(path);
  return about(path.string(), [&] {
    if (is_float(criterion.type) && array.item_size != sizeof(double))
      fail("it holds {}, and must hold float64: run the model with --precise_mode=1", array.type_name());
    return to_tensor(array, criterion.type, {.unsigned_range = criterion.unsigned_data, .fp64 = true})
        .value();
  });
}

// Why the result is not compliant, if it is not.
std::optional<std::string> verify(const Arguments& arguments) {
  const Criterion criterion = read_criterion(arguments.descriptor, arguments.output_name);
  if (criterion.needs_bounds() && arguments.bounds.empty())
    fail("mode {} needs --bnd_result_file", name_of(criterion.mode));
  const Reference reference{read_reference(arguments.reference, criterion),
                            read_reference(arguments.bounds, criterion)};
  Result<Tensor> result =
      to_tensor(read_array(arguments.result), criterion.type, {.unsigned_range = criterion.unsigned_data});
  if (!result.ok()) return result.verdict().message();
  const std::optional<Mismatch> mismatch = compare(criterion, reference, result.value());
  return mismatch ? std::optional(mismatch->message) : std::nullopt;
}

}  // namespace
}  // namespace tosakit::verif

int main(int argc, char** argv) {
  using namespace tosakit;
  using namespace tosakit::verif;
  Arguments arguments;
  const Command command(
      "tosa_verify",
      "Checks one result against the reference model's, by the rule in the test's descriptor. "
      "Exits with 0 if it is compliant, 2 if it is not, and 1 if it cannot be checked.");
  command.text("--test_desc", "FILE", "The test descriptor", arguments.descriptor).required();
  command.text("--imp_result_file", "FILE", "The result to check", arguments.result).required();
  command.text("--ref_result_file", "FILE", "The model's result, from --precise_mode=1", arguments.reference)
      .required();
  command.text("--bnd_result_file", "FILE", "The bounds that the model wrote with it, if any",
               arguments.bounds);
  command.text("--ofm_name", "NAME", "The output to check, if the test has several", arguments.output_name);
  std::optional<std::string> mismatch;
  command.action([&] {
    mismatch = verify(arguments);
    if (mismatch) fail("{} is not compliant: {}", arguments.result.string(), *mismatch);
    return Verdict();
  });
  if (command.main(argc, argv) == 0) return kCompliant;
  return mismatch ? kNotCompliant : kCannotCheck;
}
