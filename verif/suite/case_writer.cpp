#include <algorithm>
#include <cstdio>
#include <system_error>

#include "core/block_scale.h"
#include "serialization/npy.h"
#include "serialization/tosa_binary.h"
#include "verif/suite/case.h"
#include "verif/suite/compliance.h"
#include "verif/suite/json.h"

namespace tosakit::verif {
namespace {

// A folder is no case until it has its descriptor, which comes last, so the files need no temporary names.
void create_file(const std::string& path, std::string_view contents) {
  std::FILE* file = std::fopen(path.c_str(), "wxe");
  if (file != nullptr) {
    std::setvbuf(file, nullptr, _IONBF, 0);
    const bool written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
    if (std::fclose(file) == 0 && written) return;
  }
  fail("cannot write {}: {}", path, std::generic_category().message(errno));
}

std::string quote(const std::string& value) {
  const auto is_plain = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  return std::ranges::all_of(value, is_plain) ? '"' + value + '"' : dump_json(value);
}

std::string list_of(const std::vector<std::string>& values) { return '[' + join(values, ", ", quote) + ']'; }

std::string feature_list(Features features) {
  return features == 0 ? "[]" : text("[\"tosa-{}\"]", lower_case(feature_names(features, "\", \"tosa-")));
}

// The fields that name files.
std::vector<std::pair<const char*, std::vector<std::string>>> file_fields(const Case& test) {
  std::vector<std::pair<const char*, std::vector<std::string>>> fields = {
      {"ifm_name", {}}, {"ifm_file", {}},      {"ofm_name", {}},
      {"ofm_file", {}}, {"variable_name", {}}, {"variable_file", {}}};
  const auto add = [&](size_t at, const auto& port) {
    fields[at].second.push_back(port.name);
    fields[at + 1].second.push_back(port.file);
  };
  for (const CaseInput& input : test.inputs) add(0, input);
  for (const CaseOutput& output : test.outputs) add(output.variable ? 4 : 2, output);
  if (fields.back().second.empty()) fields.resize(4);  // Arm's schema has no variables.
  return fields;
}

// The entries of meta.compliance for one output, which has a criterion.
void add_criteria(const Case& test, const CaseOutput& output, std::vector<std::string>& entries) {
  const auto add = [&](const std::string& name, const Criterion& criterion, std::string_view scales) {
    entries.push_back(text("\n    {}: {}", quote(name), criterion_as_json(criterion, scales)));
  };
  Criterion criterion = *output.criterion;
  if (!is_block_scaled(criterion.type)) return add(output.name, criterion, "");
  if (has_scales_apart(test, output)) return add(output.name, criterion, (&output)[1].name);
  add(output.name, criterion, output.name + "_scale");
  criterion.type = DType::fp8ue8m0;
  criterion.ulp = 1;
  if (criterion.shape) criterion.shape = scale_shape(*criterion.shape);
  add(output.name + "_scale", criterion, "");
}

// Written as text, since building a JSON value would be a third of the time that a small case takes.
std::string new_descriptor(const Case& test) {
  std::string json = text("{{\n  \"version\": \"1.2\",\n  \"tosa_file\": {}", quote(test.graph_file));
  const auto add = [&](std::string_view key, std::string_view value) {
    json.append(",\n  \"").append(key).append("\": ").append(value);
  };
  for (const auto& [key, values] : file_fields(test)) add(key, list_of(values));
  add("expected_failure", test.expects_error ? "true" : "false");
  if (test.expects_error) add("expected_failure_desc", quote(test.fault));
  add("tag", list_of(test.tags));

  std::vector<std::string> criteria;
  std::vector<std::string> types;
  std::vector<std::string> shapes;
  bool needs_bounds = false;
  for (const CaseOutput& output : test.outputs) {
    if (!output.criterion) continue;
    add_criteria(test, output, criteria);
    types.push_back(json_name(value_type(output.criterion->type)));
    if (output.criterion->shape) shapes.push_back(to_string(*output.criterion->shape));
    needs_bounds |= output.criterion->needs_bounds();
  }
  add("test_requirements",
      text(R"({{"profiles_supported": {}, "extensions_required": {}, "bounds_file_required": {}}})",
           feature_list(test.needs.one_of != 0 ? test.needs.one_of : feature::kProfiles),
           feature_list(test.needs.all_of), needs_bounds));
  add("test_details",
      text(R"({{"operator": {}, "output_types": {}, "output_shapes": [{}]{}}})", quote(test.op),
           list_of(types), join(shapes), test.rule.empty() ? "" : ", \"ERRORIF\": " + quote(test.rule)));
  if (!criteria.empty())
    add("meta",
        text("{{\"compliance\": {{\"version\": \"1.2\", \"tensors\": {{{}\n  }}}}}}", join(criteria, ",")));
  return json + "\n}\n";
}

std::string revised_descriptor(const Case& test) {
  Json json = parse_json(test.descriptor);
  json["tosa_file"] = test.graph_file;
  for (const auto& [key, values] : file_fields(test)) json[key] = values;
  return dump_json(json, 2) + '\n';
}

}  // namespace

void write_case(const Case& test, const Path& folder) {
  std::error_code error;
  if (!create_directory(folder, error) && error) create_directories(folder, error);
  if (error) fail("cannot make {}: {}", folder.string(), error.message());

  const std::string prefix = folder.string() + '/';
  create_file(prefix + test.graph_file,
              (test.graph_bytes ? test.graph_bytes : write_tosa(*test.graph)).chars());
  for (const CaseInput& input : test.inputs) {
    if (!input.source.empty()) {
      create_file(prefix + input.file, read_file(input.source, FileAccess::map).chars());
    } else if (const Tensor& value = input.value; value.has_value()) {
      encode_npy(prefix + input.file, value, {},
                 [](const Path& path, std::string_view header, std::span<const std::byte> elements) {
                   create_file(path.string(),
                               std::string(header).append(reinterpret_cast<const char*>(elements.data()),
                                                          elements.size()));
                 });
    }
  }
  create_file(prefix + std::string(kDescriptorFile),
              test.descriptor.empty() ? new_descriptor(test) : revised_descriptor(test));
}

}  // namespace tosakit::verif
