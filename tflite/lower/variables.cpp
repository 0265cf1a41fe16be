#include "tflite/lower/variables.h"

#include "tflite/lower/algebra.h"
#include "tflite/lower/layout.h"

namespace tosakit::tflite {
namespace {

int64_t planes_of(DType type) { return is_float(type) ? 1 : static_cast<int64_t>(element_size(type)); }

// Without a value.
Tensor stored_form(const Tensor& tensor) {
  const int64_t planes = planes_of(tensor.type());
  return {is_float(tensor.type()) ? tensor.type() : DType::int8,
          planes == 1 ? tensor.shape() : Shape{planes, tensor.size()}};
}

}  // namespace

Value Variables::stored(Emitter& emitter, const std::string& name) const {
  const Tensor form = stored_form(entries_.at(name));
  return emitter.variable(name, form.type(), form.shape());
}

Value Variables::read(Emitter& emitter, const std::string& name) const {
  const Tensor& declared = entries_.at(name);
  const Value variable = stored(emitter, name);
  const Value kept = emitter.emit(Op::variable_read, {variable}, variable.type, variable.shape);
  const int64_t planes = planes_of(declared.type());
  if (planes == 1) return cast(kept, declared.type());
  const Value bytes = cast(kept, DType::int32);
  Value whole = slice_axis(bytes, 0, planes - 1, 1);
  for (int64_t plane = planes - 2; plane >= 0; --plane) {
    whole = (whole << 8) + (slice_axis(bytes, 0, plane, 1) & 0xFF);
  }
  return reshape(cast(whole, declared.type()), declared.shape());
}

void Variables::write(const std::string& name, const Value& value) const {
  const Tensor& declared = entries_.at(name);
  if (value.type != declared.type() || value.shape != declared.shape()) {
    fail("the variable '{}' is {}, and cannot become {}", name, describe(declared),
         describe({value.type, value.shape}));
  }
  const Value variable = stored(*value.emitter, name);
  const int64_t planes = planes_of(value.type);
  if (planes == 1) return value.emitter->write(variable, cast(value, variable.type));
  const Value shifts = constant_like(value, {planes, 1}, sequence(planes, 0, 8));
  value.emitter->write(variable, cast(reshape(value, {1, value.size()}) >> shifts, DType::int8));
}

void Variables::initialize(Graph& graph) const {
  for (Block& block : graph.blocks) {
    for (TensorDef& def : block.tensors) {
      if (!def.variable) continue;
      const Tensor& initial = entries_.at(def.name);
      if (!initial.has_value()) continue;
      const int64_t planes = planes_of(initial.type());
      if (planes == 1) {
        def.tensor.share(initial);
        continue;
      }
      def.tensor.allocate();
      for (int64_t byte = 0; byte < def.tensor.size(); ++byte) {
        def.tensor.mutable_data()[byte % planes * initial.size() + byte / planes] = initial.data()[byte];
      }
    }
  }
}

}  // namespace tosakit::tflite
