#include "verif/suite/case_reader.h"

#include <algorithm>
#include <set>

#include "cases/test_case.h"
#include "core/block_scale.h"
#include "graph/checker.h"
#include "serialization/npy.h"
#include "serialization/tosa_binary.h"
#include "serialization/tosa_json.h"
#include "verif/data/domain.h"
#include "verif/suite/compliance.h"
#include "verif/suite/json.h"
#include "verif/suite/tensor_sources.h"

namespace tosakit::verif {
namespace {

using Names = std::vector<std::string>;

bool is_file(const Path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored);
}

// Opening a pipe would stall the whole sweep.
Path plain_file(const Path& path) {
  std::error_code ignored;
  if (is_other(path, ignored)) fail("cannot read {}: it is not a plain file", path.string());
  return path;
}

Path json_twin(Path path) { return path.replace_extension(".json"); }

const Json& metadata(const Json& descriptor, const char* kind, const std::string& tensor) {
  return member(member(member(member(descriptor, "meta"), kind), "tensors"), tensor.c_str());
}

Criterion criterion_of(const Json& descriptor, const std::string& name) {
  const Json& entry = metadata(descriptor, "compliance", name);
  if (entry.is_null()) fail("meta.compliance.tensors lacks the output '{}'", name);
  return about(text("the compliance of '{}'", name), [&] { return criterion_from_json(entry); });
}

void read_labels(const Json& json, Case& test) {
  if (!json.is_object()) fail("not a test descriptor: it holds no JSON object");
  const Json& details = member(json, "test_details");
  test.op = field_or<std::string>(details, "operator", "");
  test.rule = field_or<std::string>(details, "ERRORIF", "");
  test.tags = field_or(json, "tag", Names());
  test.expects_error = field_or(json, "expected_failure", false);
  test.fault = field_or<std::string>(json, "expected_failure_desc", "");
  const Json& requirements = member(json, "test_requirements");
  for (const std::string& name : field_or(requirements, "profiles_supported", Names()))
    test.needs.one_of |= parse_feature(name).value_or(0);
  for (const std::string& name : field_or(requirements, "extensions_required", Names())) {
    const std::optional<Features> extension = parse_feature(name);
    test.needs.all_of |= extension.value_or(0);
    if (!extension) test.unknown_needs.push_back(name);
  }
}

// Gives a case's files names that stay inside a copy of its folder, and that differ.
class PlainNames {
 public:
  std::string take(const Path& file) {
    std::string name = file.filename().string();
    while (name.empty() || name.starts_with('.') || !taken_.insert(name).second) name = text("_{}", name);
    return name;
  }

 private:
  std::set<std::string> taken_ = {std::string(kDescriptorFile)};
};

class CaseReader {
 public:
  CaseReader(const Path& descriptor, const Json& json, Case& test)
      : json_(json), files_(open_case({.descriptor = descriptor}).value()), test_(test) {}

  void read_graph() {
    const bool from_json = lower_case(files_.graph.extension().string()) == ".json";
    const bool from_twin = !is_file(files_.graph) && is_file(json_twin(files_.graph));
    const Path path = from_twin ? json_twin(files_.graph) : files_.graph;
    const Buffer bytes = read_file(plain_file(path));
    about(path.string(), [&] {
      test_.graph_bytes = from_json || from_twin ? json_to_binary(bytes.chars()) : bytes;
      auto graph = std::make_shared<const Graph>(read_tosa(test_.graph_bytes));
      main_ = &graph->main();
      test_.graph = std::move(graph);
    });
    test_.graph_file = names_.take(from_json ? Path(path).replace_extension(".tosa") : files_.graph);
    if (test_.op.empty()) test_.op = subject_of(*test_.graph);
  }

  void read_inputs() {
    for (const NamedFile& file : files_.inputs) {
      CaseInput& input = test_.inputs.emplace_back(CaseInput{file.name, names_.take(file.file)});
      about(text("input '{}'", file.name), [&] { read_input(files_.folder / file.file, input); });
    }
    if (!generated_.empty() && !test_.expects_error) {
      for (const Operator* op : working_operators(*test_.graph)) define_generated_inputs(*op);
    }
  }

  void read_outputs() {
    const Names recorded = field_or(json_, "expected_result_file", Names());
    const bool has_criteria = !member(member(json_, "meta"), "compliance").is_null() && !test_.expects_error;
    for (const NamedFile& file : files_.outputs) {
      const size_t index = test_.outputs.size();
      test_.outputs.push_back(
          {.name = file.name,
           .file = names_.take(file.file),
           .recorded = index < recorded.size() ? files_.folder / recorded[index] : Path()});
      if (has_criteria) test_.outputs.back().criterion = criterion_of(json_, file.name);
    }
    for (const NamedFile& file : files_.variables)
      test_.outputs.push_back({.name = file.name, .file = names_.take(file.file), .variable = true});
    if (test_.outputs.empty() && !test_.expects_error) fail("the case names no output, so it tests nothing");
  }

 private:
  void read_input(const Path& path, CaseInput& input) {
    const Json& recipe = metadata(json_, "data_gen", input.name);
    const TensorDef* def = main_->find_tensor(input.name);
    const bool is_scaled = def != nullptr && is_block_scaled(def->tensor.type());
    if (is_file(path)) {
      if (!is_scaled) input.source = path;
    } else if (!is_file(json_twin(path)) && !recipe.is_null()) {
      input.value = about("data_gen", [&] { return generate_tensor(recipe, is_scaled); });
      generated_.insert(input.name);
      return;
    }
    if (def == nullptr && test_.expects_error) return;
    if (def == nullptr) fail("the graph has no such tensor");
    // The scales of a tensor that is not whole blocks fit nothing.
    if (is_scaled && !has_whole_blocks(def->tensor.shape()) && test_.expects_error) return;
    input.value = read_tensor(path, *test_.graph, *def);
  }

  // The metadata takes for granted that the data meets the operator's REQUIREs.
  void define_generated_inputs(const Operator& op) {
    std::vector<Tensor> values;
    Signature signature;
    for (const auto& [names, operands] :
         {std::pair(&op.inputs, &signature.inputs), {&op.outputs, &signature.outputs}}) {
      for (const std::string& name : *names) {
        const TensorDef* def = main_->find_tensor(name);
        if (def == nullptr) return;
        operands->push_back({def->tensor.type(), &def->tensor});
      }
    }
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      const Tensor& declared = *signature.inputs[i].tensor;
      const auto input = std::ranges::find(test_.inputs, op.inputs[i], &CaseInput::name);
      const Tensor& value = input != test_.inputs.end() ? input->value : declared;
      if (!value.has_value() || !same_type_and_shape(value, declared)) return;
      const bool may_change = generated_.contains(op.inputs[i]);
      values.push_back(may_change ? value
                                  : Tensor(value.type(), value.shape(), Buffer::copy_of(value.bytes())));
    }
    if (!called_blocks(op).empty() || op.outputs.empty()) return;
    if (verdict_of([&] { check_operator(op, signature, {.version = test_.graph->version}); }).status >
        Status::unpredictable)
      return;
    make_defined(op.op, op.attributes, values, signature.outputs[0].type);
  }

  const Json& json_;
  TestCase files_;
  Case& test_;
  PlainNames names_;
  const Block* main_ = nullptr;
  std::set<std::string> generated_;
};

// Links are followed, but each folder is searched once.
void search(const Path& folder, const std::string& name, std::set<Path>& linked,
            std::vector<CaseLocation>& found) {
  std::error_code error;
  const Path descriptor = folder / kDescriptorFile;
  if (exists(symlink_status(descriptor, error))) return found.push_back({name, descriptor.string()});
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    std::error_code ignored;
    const std::string leaf = entry.path().filename().string();
    if (leaf.starts_with('.') || !entry.is_directory(ignored)) continue;
    if (entry.is_symlink() && !linked.insert(canonical(entry.path())).second) continue;
    search(entry.path(), name.empty() ? leaf : text("{}/{}", name, leaf), linked, found);
  }
  if (error) fail("cannot read {}: {}", folder.string(), error.message());
}

}  // namespace

std::vector<CaseLocation> find_cases(std::span<const Path> paths) {
  std::vector<CaseLocation> found;
  std::set<Path> searched;
  for (const Path& given : paths) {
    std::error_code error;
    const Path path = canonical(given, error);
    if (error) fail("cannot read {}: {}", given.string(), error.message());
    if (!searched.insert(path).second) continue;
    const std::string name = paths.size() > 1 ? (given / "").lexically_normal().parent_path().string() : "";
    if (is_directory(path)) {
      search(path, name, searched, found);
    } else {
      found.push_back({name, absolute(given).string()});
    }
  }
  for (CaseLocation& location : found) {
    if (location.name.empty())
      location.name = canonical(Path(location.descriptor).parent_path()).filename().string();
  }
  // A case may lie under two of the paths.
  std::ranges::stable_sort(found, {}, &CaseLocation::descriptor);
  found.erase(std::ranges::unique(found, {}, &CaseLocation::descriptor).begin(), found.end());
  std::ranges::stable_sort(found, {}, &CaseLocation::name);
  return found;
}

Buffer read_descriptor(const CaseLocation& location) { return read_file(plain_file(location.descriptor)); }

bool read_case(const CaseLocation& location, Case& test, FunctionRef<bool(const Case&)> wanted) {
  test.name = location.name;
  test.folder = Path(location.descriptor).parent_path();
  test.descriptor = read_descriptor(location).chars();
  const Json json = about(location.descriptor, [&] {
    Json parsed = parse_json(test.descriptor);
    read_labels(parsed, test);
    return parsed;
  });
  if (!wanted(test)) return false;
  CaseReader reader(location.descriptor, json, test);
  reader.read_graph();
  if (!wanted(test)) return false;
  reader.read_inputs();
  about(location.descriptor, [&] { reader.read_outputs(); });
  return true;
}

Tensor read_tensor(const Path& path, const Graph& graph, const TensorDef& def) {
  const DType type = def.tensor.type();
  if (is_block_scaled(type)) {
    return with_scales(read_tensor(path, graph, {.tensor = {value_type(type), {}}}),
                       read_tensor(scale_file(path), graph, {.tensor = {DType::fp8ue8m0, {}}}));
  }
  if (!is_file(path) && is_file(json_twin(path))) return read_json_tensor(json_twin(path), type);
  if (path.extension() == ".json") return read_json_tensor(path, type);
  return read_npy(plain_file(path), type, leeway_for(graph, def)).value();
}

Criterion read_criterion(const Path& descriptor, const std::string& name) {
  const Buffer bytes = read_file(descriptor);
  return about(descriptor.string(), [&] {
    const Json json = parse_json(bytes.chars());
    if (!name.empty()) return criterion_of(json, name);
    const Names outputs = required<Names>(json, "ofm_name");
    if (outputs.size() != 1) fail("its outputs are [{}]: choose one with --ofm_name", join(outputs));
    return criterion_of(json, outputs[0]);
  });
}

}  // namespace tosakit::verif
