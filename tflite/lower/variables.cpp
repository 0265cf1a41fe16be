#include "tflite/lower/variables.h"

#include <algorithm>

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

Value Variables::stored(const std::string& name) const {
  const Tensor form = stored_form(initial_->at(name));
  return emitter_->variable(name, form.type(), form.shape());
}

Value Variables::load(const std::string& name) const {
  const Tensor& declared = initial_->at(name);
  const Value kept = unary(Op::identity, stored(name));
  const int64_t planes = planes_of(declared.type());
  if (planes == 1) return cast(kept, declared.type());
  const Value bytes = cast(kept, DType::int32);
  Value whole = slice_axis(bytes, 0, planes - 1, 1);
  for (int64_t plane = planes - 2; plane >= 0; --plane) {
    whole = (whole << 8) + (slice_axis(bytes, 0, plane, 1) & 0xFF);
  }
  return reshape(cast(whole, declared.type()), declared.shape());
}

const Value& Variables::on_entry(const std::string& name) {
  std::optional<Value>& value = uses_[name].on_entry;
  const Tensor& declared = initial_->at(name);
  if (!value)
    value = emitter_->block_name() == kMainBlock ? load(name)
                                                 : emitter_->input(declared.type(), declared.shape());
  return *value;
}

Value Variables::read(const std::string& name) {
  return uses_[name].written ? *uses_[name].written : on_entry(name);
}

void Variables::write(const std::string& name, const Value& value) {
  const Tensor& declared = initial_->at(name);
  if (value.type != declared.type() || value.shape != declared.shape()) {
    fail("the variable '{}' is {}, and cannot become {}", name, describe(declared),
         describe({value.type, value.shape}));
  }
  uses_[name].written = value;
}

std::vector<std::string> Variables::used() const {
  std::vector<std::string> names;
  names.reserve(uses_.size());
  for (const auto& [name, use] : uses_) names.push_back(name);
  return names;
}

bool Variables::any_written() const {
  return std::ranges::any_of(uses_, [](const auto& entry) { return entry.second.written.has_value(); });
}

void Variables::pass_through(const std::vector<std::string>& names, bool returns) {
  for (const std::string& name : names) {
    emitter_->move_to_last_input(on_entry(name));
    if (returns) emitter_->output(read(name));
  }
}

void Variables::store() const {
  for (const auto& [name, use] : uses_) {
    if (!use.written) continue;
    emitter_->set_location(text("variable '{}'", name));
    Value value = *use.written;
    // This keeps the write after the read.
    if (use.on_entry && !emitter_->follows_from(value, *use.on_entry)) {
      value = select(reshape(scalar(*emitter_, DType::boolean, 1), {}), value, *use.on_entry);
    }
    if (const int64_t planes = planes_of(value.type); planes > 1) {
      value = reshape(value, {1, value.size()}) >> constant_like(value, {planes, 1}, sequence(planes, 0, 8));
    }
    const Value variable = stored(name);
    emitter_->write(variable, cast(value, variable.type));
  }
}

void Variables::initialize(Block& block) const {
  for (TensorDef& def : block.tensors) {
    if (!def.variable) continue;
    const Tensor& initial = initial_->at(def.name);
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

}  // namespace tosakit::tflite
