// A drop-in for Arm's program of the same name.
#include "core/block_scale.h"
#include "serialization/npy.h"
#include "tools/cli/command.h"
#include "verif/check/compare.h"
#include "verif/suite/case_reader.h"

namespace tosakit::verif {
namespace {

enum ExitCode : uint8_t { kCompliant = 0, kCannotRead = 1, kNotCompliant = 2 };

struct Arguments {
  Path descriptor;
  std::string output_name;
  Path result;
  Path reference;
  Path bounds;
};

struct ArrayFile {
  explicit ArrayFile(const Path& file) : path(file) {
    if (path.empty()) return;
    const Buffer bytes = read_file(path, FileAccess::map);
    array = about(path.string(), [&] { return parse_npy(bytes).value(); });
  }

  // The file must have the width of `stored`, which is the type itself or fp64.
  [[nodiscard]] Tensor as(DType type, DType stored) const {
    if (path.empty()) return {};
    return about(path.string(), [&] {
      if (array.item_size != element_size(stored)) {
        fail("it holds {}, and must hold {}{}", array.type_name(), name_of(stored),
             stored == DType::fp64 ? ": run the model with --precise_mode=1" : "");
      }
      return to_tensor(array, type, {.fp64 = true}).value();
    });
  }

  Path path;
  NpyArray array;
};

// A block-scaled tensor is named as "VALUES,SCALES".
struct TensorFiles {
  TensorFiles(const Path& list, bool is_scaled) {
    const std::vector<std::string> paths =
        is_scaled && !list.empty() ? split_commas(list.string()) : std::vector{list.string()};
    if (is_scaled && !list.empty() && paths.size() != 2)
      fail("'{}' must name two files: the values, a comma, and the scales", list.string());
    for (const std::string& path : paths) files.emplace_back(path);
  }

  [[nodiscard]] Tensor as(DType type, bool is_precise) const {
    const auto part = [&](size_t index, DType of) {
      return files[index].as(of, is_precise ? precise_type(of) : of);
    };
    return files.size() == 1 ? part(0, type)
                             : with_scales(part(0, value_type(type)), part(1, DType::fp8ue8m0));
  }

  std::vector<ArrayFile> files;
};

// As in Arm's program, a file that cannot be read is thrown, and any later fault is returned.
Verdict verify(const Arguments& arguments) {
  const Criterion criterion = read_criterion(arguments.descriptor, arguments.output_name);
  const DType type = criterion.type;
  const TensorFiles result(arguments.result, is_block_scaled(type));
  const TensorFiles values(arguments.reference, is_block_scaled(type));
  const TensorFiles bounds(arguments.bounds, is_block_scaled(type));
  return verdict_of([&] {
    if (criterion.needs_bounds() && arguments.bounds.empty())
      fail("mode {} needs --bnd_result_file", name_of(criterion.mode));
    const Reference reference{values.as(type, true), bounds.as(type, true)};
    if (const std::optional<Mismatch> mismatch = compare(criterion, reference, result.as(type, false)))
      fail("{} is not compliant: {}", arguments.result.string(), mismatch->message);
  });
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
      "Exits with 0 if it is compliant, 2 if it is not, and 1 if a file cannot be read.");
  command.text("--test_desc", "FILE", "The test descriptor", arguments.descriptor).required();
  command
      .text("--imp_result_file", "FILE", "The result to check; VALUES,SCALES if it is block-scaled",
            arguments.result)
      .required();
  command.text("--ref_result_file", "FILE", "The model's result, from --precise_mode=1", arguments.reference)
      .required();
  command.text("--bnd_result_file", "FILE", "The bounds that the model wrote with it, if any",
               arguments.bounds);
  command.text("--ofm_name", "NAME", "The output to check, if the test has several", arguments.output_name);
  bool was_read = false;
  command.action([&] {
    Verdict verdict = verify(arguments);
    was_read = true;
    return verdict;
  });
  if (command.main(argc, argv) == 0) return kCompliant;
  return was_read ? kNotCompliant : kCannotRead;
}
