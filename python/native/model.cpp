// The native half of tosakit.Model.
#include <pybind11/stl.h>

#include <map>

#include "arrays.h"
#include "driver/open_model.h"
#include "driver/session.h"
#include "driver/stimulus.h"
#include "reference_model/option_names.h"

namespace tosakit::python {
namespace {

// The function must outlive the kernel, whose copies are made without the GIL.
CustomKernel python_kernel(const py::handle& function) {
  return [function](const CustomCall& call) {
    const auto evaluate = [&] {
      py::list inputs;
      for (const Tensor* input : call.inputs) inputs.append(to_numpy(plain_port("", *input), *input));
      const Bytes& attributes = call.op.attributes.implementation_attrs;
      const py::list results =
          array_helper("as_list")(function(inputs, to_bytes(borrow(attributes.data(), attributes.size()))));
      if (results.size() != call.outputs.size())
        fail("its function returned {} arrays for {} outputs", results.size(), call.outputs.size());
      for (size_t i = 0; i < results.size(); ++i)
        call.outputs[i]->share(copy_from_numpy(plain_port(call.op.outputs[i], *call.outputs[i]), results[i]));
    };
    return verdict_of([&] { call_back(evaluate); });
  };
}

RunOptions run_options(const py::dict& given) {
  RunOptions options{.level = parsed_option(given, "level", level_named),
                     .precision = option<bool>(given, "precise") ? Precision::precise : Precision::native,
                     .target = parsed_option(given, "kernels", target_named),
                     .threads = option<uint16_t>(given, "threads"),
                     .max_loop_iterations =
                         option<std::optional<uint64_t>>(given, "max_loop_iterations").value_or(UINT64_MAX),
                     .on_iteration = signal_check()};
  for (const std::string& path : option<std::vector<std::string>>(given, "custom_op_libraries"))
    options.custom_ops.load_library(path).throw_unless_ok();
  for (const auto& [key, function] : option<py::dict>(given, "custom_ops")) {
    const auto [domain, name] = key.cast<std::pair<std::string, std::string>>();
    options.custom_ops.add(domain, name, python_kernel(function));
  }
  return options;
}

py::object tensor_info(const ModelTensor& tensor) {
  const tflite::Quantization& quantization = tensor.quantization;
  return array_helper("tensor_info")(to_str(tensor.name), name_of(tensor.type), tensor.descr, tensor.shape,
                                     quantization.scales, quantization.zero_points, quantization.axis);
}

py::list to_arrays(const std::vector<ModelTensor>& ports, const std::vector<Tensor>& values) {
  py::list arrays;
  for (size_t i = 0; i < ports.size(); ++i) arrays.append(to_numpy(ports[i], values[i]));
  return arrays;
}

// Its Python half lets one thread in at a time.
class Model {
 public:
  Model(py::object source, py::dict given)
      : source_(std::move(source)), given_(std::move(given)), options_(run_options(given_)) {
    const ModelFile file = borrow_file(source_);
    const tflite::LoweringOptions lowering{option<std::vector<Shape>>(given_, "input_shapes"),
                                           parsed_option(given_, "match", tflite::parse_release)};
    model_ = value_without_gil([&] { return open_model(file, lowering).value(); });
    for (const Block& block : model_.graph->blocks) {
      for (const TensorDef& def : block.tensors) {
        if (def.variable)
          variables_.emplace(def.variable_key(), plain_port(def.variable_key(), def.tensor, def.npy_descr));
      }
    }
    without_gil([&] { switch_to(Record::nothing); }).throw_unless_ok();
  }

  [[nodiscard]] py::list inputs() const {
    py::list infos;
    for (const ModelTensor& port : model_.inputs) infos.append(tensor_info(port));
    return infos;
  }
  [[nodiscard]] py::list outputs() const {
    py::list infos;
    for (const ModelTensor& port : model_.outputs) infos.append(tensor_info(as_computed(port)));
    return infos;
  }
  [[nodiscard]] bool is_compiled() const { return model_.npu != nullptr; }
  [[nodiscard]] py::list notes() const { return to_list(model_.collected_notes()); }
  [[nodiscard]] py::list random(uint64_t seed, size_t run) const {
    return to_arrays(model_.inputs, random_inputs(model_, seed, run));
  }

  py::tuple run(const py::list& arrays, bool traces) {
    if (arrays.size() != model_.inputs.size())
      fail("{}: it has {} inputs, and was given {}", model_.path.string(), model_.inputs.size(),
           arrays.size());
    std::vector<BorrowedArray> held;
    std::vector<Tensor> values;
    // A variable may share an input's elements, and outlives the call.
    for (const ModelTensor& port : model_.inputs) {
      const py::object array = arrays[values.size()];
      values.push_back(variables_.empty() ? from_numpy(port, array, held) : copy_from_numpy(port, array));
    }
    const Inference inference = value_without_gil([&] {
      switch_to(traces && !model_.layers.empty() ? Record::layers : Record::nothing);
      Inference found = session_->run(values).value();
      model_.collected_verdict().throw_unless_ok();
      return found;
    });
    py::list layers;
    for (const LayerValue& found : inference.layers) {
      const ModelTensor& layer = *found.layer;
      layers.append(py::make_tuple(found.stem(), to_str(layer.producer), tensor_info(as_computed(layer)),
                                   to_numpy(layer, found.value)));
    }
    return py::make_tuple(to_arrays(model_.outputs, inference.outputs), layers);
  }

  [[nodiscard]] py::dict variables() const {
    py::dict values;
    for (const auto& [name, port] : variables_) {
      Result<Tensor> value = session_->runner().variable(name);
      values[to_str(name)] = value.ok() ? to_numpy(port, value.value()) : py::none();
    }
    return values;
  }

  void set_variable(const std::string& name, const py::object& array) {
    const auto found = variables_.find(name);
    if (found == variables_.end()) fail("{}: it has no variable '{}'", model_.path.string(), name);
    const ModelTensor& port = found->second;
    // In precise mode a variable is read as float64, and may be set to that again.
    const bool is_wide = py::getattr(array, "dtype", py::none()).equal(array_helper("raw_dtype")("f8"));
    session_->runner()
        .set_variable(name, copy_from_numpy(is_wide ? as_computed(port) : port, array))
        .throw_unless_ok();
  }

  void reset() {
    // A simulator's memory may hold state too.
    if (model_.npu) *session_ = Session::open(model_, options_, record_).value();
    session_->runner().reset_variables().throw_unless_ok();
  }

 private:
  [[nodiscard]] ModelTensor as_computed(const ModelTensor& port) const {
    if (options_.precision == Precision::native || !is_float(port.type)) return port;
    return plain_port(port.name, {precise_type(port.type), port.shape});
  }

  // Recording turns fusion off, so it has a session of its own. The variables follow.
  void switch_to(Record record) {
    auto entry = sessions_.find(record);
    if (entry == sessions_.end())
      entry = sessions_.emplace(record, Session::open(model_, options_, record).value()).first;
    Session* const before = std::exchange(session_, &entry->second);
    record_ = record;
    if (before == nullptr || before == session_) return;
    session_->runner().reset_variables().throw_unless_ok();
    for (const auto& [name, port] : variables_) {
      if (Result<Tensor> value = before->runner().variable(name); value.ok())
        session_->runner().set_variable(name, value.value()).throw_unless_ok();
    }
  }

  py::object source_;  // Owns the bytes that the graph's constants share.
  py::dict given_;     // Owns the functions of CUSTOM operators.
  RunOptions options_;
  LoadedModel model_;
  std::map<std::string, ModelTensor> variables_;
  std::map<Record, Session> sessions_;
  Session* session_ = nullptr;
  Record record_ = Record::nothing;
};

}  // namespace

void add_models(py::module_& module) {
  py::class_<Model>(module, "Model", py::module_local())
      .def(py::init<py::object, py::dict>())
      .def("inputs", &Model::inputs)
      .def("outputs", &Model::outputs)
      .def("is_compiled", &Model::is_compiled)
      .def("notes", &Model::notes)
      .def("random_inputs", &Model::random)
      .def("run", &Model::run)
      .def("variables", &Model::variables)
      .def("set_variable", &Model::set_variable)
      .def("reset", &Model::reset);
}

}  // namespace tosakit::python
