#include "cases/test_case.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "graph/shape_inference.h"
#include "serialization/npy.h"
#include "serialization/tosa_serialization_handler.h"

namespace tosakit {
namespace {

using Port = ModelRunner::Port;

std::vector<NamedFile> pair_up(std::string_view kind, const TestDescriptor::List& names,
                               const TestDescriptor::List& files) {
  const size_t name_count = names ? names->size() : 0;
  const size_t file_count = files ? files->size() : 0;
  if (name_count != file_count)
    fail("{0}_name has {1} entries, and {0}_file has {2}", kind, name_count, file_count);
  std::vector<NamedFile> pairs;
  for (size_t i = 0; names && files && i < name_count; ++i) pairs.push_back({(*names)[i], (*files)[i]});
  return pairs;
}

size_t position_of(const std::vector<Port>& ports, std::string_view kind, const std::string& name) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  if (found != ports.end()) return found - ports.begin();
  fail("the graph has no {0} '{1}'; its {0}s are [{2}]", kind, name,
       join(ports, ", ", [](const Port& port) { return port.name; }));
}

bool is_read_as_unsigned(const Block& block, const std::string& name) {
  return std::ranges::any_of(block.operators, [&](const Operator& op) {
    if (op.op == Op::cast) return op.attributes.input_unsigned && op.inputs[0] == name;
    if (op.op != Op::rescale) return false;
    return (op.attributes.input_unsigned && (op.inputs[0] == name || op.inputs[3] == name)) ||
           (op.attributes.output_unsigned && op.inputs[4] == name);
  });
}

// The superuser could write anywhere, but a folder without write permission is meant to stay as it is.
bool is_writable(const Path& folder) {
  std::error_code ignored;
  const Path named = folder.empty() ? "." : folder;
  using std::filesystem::perms;
  const perms writable = perms::owner_write | perms::group_write | perms::others_write;
  return (status(named, ignored).permissions() & writable) != perms::none &&
         ::access(named.c_str(), W_OK) == 0;
}

// The results of one case, collected so that two of them cannot overwrite each other unnoticed.
class ResultFiles {
 public:
  void add(const Path& path, const Tensor& tensor, const Port& port) {
    const auto [entry, is_new] = tensors_.try_emplace(path.lexically_normal(), tensor, port.npy_descr);
    if (!is_new && entry->second.first != tensor)
      fail("{} is named as the file of two different results", path.string());
  }

  void write() const {
    OutputFiles files;
    for (const auto& [path, result] : tensors_) {
      if (is_block_scaled(result.first.type()) && tensors_.contains(scale_file(path)))
        fail("{} is named as the file of a result, and holds the scales of another",
             scale_file(path).string());
      add_npy(files, path, result.first, result.second);
    }
    files.commit();
  }

 private:
  std::map<Path, std::pair<Tensor, std::string>> tensors_;
};

// A graph with dynamic shapes takes them from the input files.
Graph load_graph(const TestCase& test) {
  Graph graph = TosaSerializationHandler::load_file(test.graph, FileAccess::map).value();
  if (!has_dynamic_shapes(graph)) return graph;
  std::map<std::string, Shape> shapes;
  for (const NamedFile& input : test.inputs) {
    const TensorDef* def = graph.main().find_tensor(input.name);
    if (def == nullptr || (!def->unranked && std::ranges::count(def->tensor.shape(), kUnknownSize) == 0))
      continue;
    shapes[input.name] =
        read_npy(test.folder / input.file, def->tensor.type(), {.unsigned_range = true, .fp64 = true})
            .value()
            .shape();
  }
  return infer_shapes(std::move(graph), shapes).value();
}

// Runs the case once, and adds its outputs under their names with `prefix`.
void run_pass(ModelRunner& runner, const TestCase& test, const CaseOptions& options,
              const std::string& prefix, ResultFiles& results) {
  std::vector<Tensor> inputs = read_case_inputs(runner, test);
  for (const NamedFile& output : test.outputs) position_of(runner.outputs(), "output", output.name);
  for (const NamedFile& variable : test.variables) {
    const Port port = runner.variable_port(variable.name).value();
    if (options.load_variables)
      runner.set_variable(variable.name, read_port(runner, port, test.folder / variable.file))
          .throw_unless_ok();
  }
  if (options.last_stage < CaseStage::evaluate) return;

  const std::vector<Tensor> outputs = runner.run(std::move(inputs)).value();
  for (const NamedFile& output : test.outputs) {
    const Path path = test.output_dir / output.file;
    const size_t position = position_of(runner.outputs(), "output", output.name);
    results.add(path.parent_path() / (prefix + path.filename().string()), outputs[position],
                runner.outputs()[position]);
  }
}

// State is updated in place, so that the next run can load it. It is also a result, so a separate output
// folder gets a copy, which is the only one if the case's folder is read-only.
void add_variables(const ModelRunner& runner, const TestCase& test, ResultFiles& results) {
  for (const NamedFile& variable : test.variables) {
    const Tensor value = runner.variable(variable.name).value();
    const Port port = runner.variable_port(variable.name).value();
    results.add(test.output_dir / variable.file, value, port);
    if (is_writable(test.folder)) results.add(test.folder / variable.file, value, port);
  }
}

}  // namespace

Result<TestCase> open_case(const CaseSource& source) {
  return capture([&] {
    const TestDescriptor& flags = source.overrides;
    std::error_code ignored;
    const bool complete = flags.tosa_file && flags.ofm_name && flags.ofm_file;
    const bool from_file = !complete || exists(source.descriptor, ignored);
    const TestDescriptor file =
        from_file ? read_test_descriptor(source.descriptor).value() : TestDescriptor();
    const auto field = [&](auto member) { return flags.*member ? flags.*member : file.*member; };

    return about(from_file ? source.descriptor.string() : "the command line", [&] {
      const std::string graph = field(&TestDescriptor::tosa_file).value_or("");
      if (graph.empty()) fail("it lacks \"tosa_file\"");
      if (!field(&TestDescriptor::ofm_name)) fail("it lacks \"ofm_name\"");
      const Path home = source.descriptor.parent_path();
      const Path folder = source.flatbuffer_dir.empty() ? home : source.flatbuffer_dir;
      return TestCase{
          .folder = folder,
          .output_dir = source.output_dir.empty() ? home : source.output_dir,
          .graph = folder / graph,
          .inputs = pair_up("ifm", field(&TestDescriptor::ifm_name), field(&TestDescriptor::ifm_file)),
          .outputs = pair_up("ofm", field(&TestDescriptor::ofm_name), field(&TestDescriptor::ofm_file)),
          .variables = pair_up("variable", field(&TestDescriptor::variable_name),
                               field(&TestDescriptor::variable_file)),
          .bounds_file_required = file.bounds_file_required};
    });
  });
}

Tensor read_port(const ModelRunner& runner, const Port& port, const Path& path) {
  const Tensor declared(port.type, port.shape);
  about(text("'{}' is {}", port.name, describe(declared)),
        [&] { Buffer::expect_room(declared.byte_size()); });
  const NpyLeeway leeway{.unsigned_range = is_read_as_unsigned(runner.graph().main(), port.name),
                         .fp64 = runner.options().precision != Precision::native,
                         .descr = port.npy_descr};
  Tensor value = read_npy(path, port.type, leeway).value();
  about(path.string(), [&] { runner.check_value(port, value).throw_unless_ok(); });
  return value;
}

std::vector<Tensor> read_case_inputs(const ModelRunner& runner, const TestCase& test) {
  std::vector<const Path*> files(runner.inputs().size());
  for (const NamedFile& input : test.inputs) {
    const Path*& file = files[position_of(runner.inputs(), "input", input.name)];
    if (file != nullptr && *file != input.file)
      fail("ifm_name gives two files for the input '{}'", input.name);
    file = &input.file;
  }
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i] == nullptr) fail("ifm_name lacks the graph's input '{}'", runner.inputs()[i].name);
    inputs.push_back(read_port(runner, runner.inputs()[i], test.folder / *files[i]));
  }
  return inputs;
}

Verdict run_case(const TestCase& test, const CaseOptions& options, std::optional<ModelRunner>& runner) {
  return verdict_of([&] {
    const auto graph = std::make_shared<const Graph>(load_graph(test));
    RunOptions run = options.run;
    const bool with_bounds = test.bounds_file_required && run.precision == Precision::precise;
    if (with_bounds) run.precision = Precision::reference;
    runner = ModelRunner::load(graph, run).value();
    if (options.last_stage == CaseStage::validate) return runner->validate_all_blocks().throw_unless_ok();

    ResultFiles results;
    run_pass(*runner, test, options, "", results);
    if (options.last_stage < CaseStage::write_outputs) return;
    add_variables(*runner, test, results);
    if (with_bounds) {
      run.precision = Precision::bounds;
      runner = ModelRunner::load(graph, run).value();
      run_pass(*runner, test, options, "bounds_", results);
    }
    results.write();
  });
}

}  // namespace tosakit
