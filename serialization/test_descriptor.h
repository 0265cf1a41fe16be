#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/file.h"
#include "core/shape.h"
#include "core/verdict.h"

namespace tosakit {

// The fields of a desc.json that running a case needs. Each list of names has a parallel list of files.
struct TestDescriptor {
  using List = std::optional<std::vector<std::string>>;

  std::optional<std::string> tosa_file;
  List ifm_name;
  List ifm_file;
  List ofm_name;
  List ofm_file;
  List variable_name;
  List variable_file;
  bool bounds_file_required = false;
  std::optional<std::map<std::string, Shape>> shapes;  // Of the inputs, for infer_shapes.
};

// Fields may be missing, and unknown ones are ignored.
Result<TestDescriptor> read_test_descriptor(const Path& path);

}  // namespace tosakit
