// The native half of the stand-in for Arm's tosa_reference_model.run.
#include "arrays.h"
#include "cases/run_log.h"
#include "reference_model/model_runner.h"
#include "reference_model/option_names.h"
#include "serialization/tosa_serialization_handler.h"

namespace tosakit::python {
namespace {

// `log` is null, or tosakit.reference_model._Log, which must outlive the options.
void attach_python_log(RunOptions& options, const py::handle& log) {
  if (log.is_none()) return;
  const auto logs = [&](const char* subject) { return log.attr("subjects").contains(subject); };
  const LogSettings settings{.level = static_cast<LogLevel>(log.attr("level").cast<int>()),
                             .config = logs("CONFIG"),
                             .traversal = logs("GT"),
                             .operators = logs("OP"),
                             .dump_intermediates = log.attr("dump_intermediates").cast<bool>(),
                             .fp_format = log.attr("fp_format").cast<std::string>()};
  const auto write = [log](std::string_view lines) { call_back([&] { log.attr("write")(to_str(lines)); }); };
  without_gil([&] { attach_log(options, settings, write).throw_unless_ok(); }).throw_unless_ok();
}

// Arm's module gives the floats that numpy lacks as bare bytes.
py::object raw_dtype(DType type) {
  static const py::handle make = array_helper("raw_dtype").release();
  const bool is_opaque = is_mx(type) || (is_narrow_float(type) && type != DType::fp16);
  return make(is_opaque ? text("V{}", element_size(type)) : std::string(npy_descr(type)));
}

// One thread at a time may use it.
class PreparedGraph {
 public:
  PreparedGraph(py::bytes binary, const std::string& level, bool precise, bool bounds, py::object log)
      : binary_(std::move(binary)),
        log_(std::move(log)),
        runner_(load(level, precise, bounds)),
        variables_(runner_.variables()) {
    for (const ModelRunner::Port& port : runner_.inputs()) input_types_.push_back(raw_dtype(port.type));
    for (const ModelRunner::Port& port : runner_.outputs())
      outputs_.emplace_back(raw_dtype(precise ? precise_type(port.type) : port.type), port.shape);
  }

  // Gives the outputs, or else the status and the message of a run that is not valid.
  py::object run(const py::sequence& arrays, bool zeroes_variables) {
    const size_t count = runner_.inputs().size();
    if (arrays.size() != count) fail("the graph has {} inputs, and was given {}", count, arrays.size());
    std::vector<BorrowedArray> held;
    std::vector<Tensor> values;
    held.reserve(count);
    values.reserve(count);
    for (size_t i = 0; i < count; ++i) values.push_back(raw_input(i, arrays[i], held));

    std::vector<Tensor> results;
    const Verdict verdict = without_gil([&] {
      if (!variables_.empty()) refresh_variables(zeroes_variables);
      results = runner_.run(values).value();
    });
    if (verdict.status == Status::failure) verdict.throw_unless_ok();
    if (!verdict.ok()) return py::make_tuple(static_cast<int>(verdict.status), to_str(verdict.message()));
    py::list outputs(results.size());
    for (size_t i = 0; i < results.size(); ++i) outputs[i] = outputs_[i](results[i].bytes());
    return outputs;
  }

 private:
  [[nodiscard]] ModelRunner load(const std::string& level, bool precise, bool bounds) const {
    RunOptions options{.level = about("tosa_level", [&] { return level_named(level); }),
                       .on_iteration = signal_check()};
    if (precise) options.precision = bounds ? Precision::bounds : Precision::precise;
    attach_python_log(options, log_);
    const Buffer bytes = borrow(binary_);
    return value_without_gil([&] {
      return ModelRunner::load(TosaSerializationHandler::from_binary(bytes).value(), std::move(options))
          .value();
    });
  }

  // As with Arm's module, an array gives its bytes, whatever its type and shape.
  Tensor raw_input(size_t index, py::object array, std::vector<BorrowedArray>& held) const {
    const ModelRunner::Port& port = runner_.inputs()[index];
    static const py::handle dtype_name = py::str("dtype").release();
    if (!py::getattr(array, dtype_name, py::none()).is(input_types_[index]))
      array = array_helper("as_raw_input")(array, to_str(port.name));
    const Buffer bytes = held.emplace_back(array).bytes();
    const size_t item_size = element_size(port.type);
    if (bytes.size() % item_size != 0 ||
        std::cmp_not_equal(bytes.size() / item_size, element_count(port.shape))) {
      fail("input {}, '{}', is {}, but its array is {} {}", index, port.name,
           describe({port.type, port.shape}), std::string(py::str(array.attr("dtype"))),
           to_string(held.back().as('V').shape));
    }
    const bool is_aligned = reinterpret_cast<uintptr_t>(bytes.data()) % item_size == 0;
    Buffer elements = is_aligned ? bytes : Buffer::copy_of(bytes.bytes());
    if (std::cmp_equal(bit_width(port.type), 8 * item_size))
      return {port.type, port.shape, std::move(elements)};
    // Not every pattern of these bytes is a value.
    return about(text("input {}, '{}'", index, port.name), [&] {
      return to_tensor({npy_descr(port.type)[1], item_size, port.shape, elements}, port.type).value();
    });
  }

  void refresh_variables(bool zeroes) {
    runner_.reset_variables().throw_unless_ok();
    for (const ModelRunner::Port& port : variables_) {
      if (zeroes && runner_.variable(port.name).verdict().rule == Rule::variable_unwritten)
        runner_.set_variable(port.name, Tensor::zeros(port.type, port.shape)).throw_unless_ok();
    }
  }

  py::bytes binary_;  // The graph's constants share it.
  py::object log_;
  ModelRunner runner_;
  std::vector<ModelRunner::Port> variables_;
  std::vector<py::object> input_types_;
  std::vector<ArrayMaker> outputs_;
};

}  // namespace

void add_reference_model(py::module_& module) {
  py::class_<PreparedGraph>(module, "PreparedGraph", py::module_local())
      .def(py::init<py::bytes, const std::string&, bool, bool, py::object>())
      .def("run", &PreparedGraph::run);
}

}  // namespace tosakit::python
