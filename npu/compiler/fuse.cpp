#include <algorithm>
#include <bit>

#include "npu/compiler/program.h"

namespace tosakit::npu {
namespace {

bool is_unscaled(const Layer& layer) {
  return layer.op.ofm_scale.is_unit() &&
         std::ranges::all_of(layer.records, [](const ScaleRecord& record) { return record.scale.is_unit(); });
}

bool has_function(const Layer& layer) { return layer.op.activation != Activation::clamp; }

// An OFM of 32 bits is neither offset nor clipped.
bool is_open(const Layer& layer) { return layer.ofm.type.size >= 4 && !has_function(layer); }

bool take_channel_scales(Layer& writer, const Layer& next) {
  if (next.records.empty()) {
    for (ScaleRecord& record : writer.records) record.scale = next.op.ofm_scale;
    return true;
  }
  const View& ofm = writer.ofm;
  const int64_t channels = std::ssize(next.records);
  const int64_t first = ofm.offset % channels;
  if (first + ofm.shape.back() > channels) return false;
  for (int64_t axis = 0; axis + 1 < ofm.rank(); ++axis) {
    if (ofm.shape[axis] > 1 && ofm.strides[axis] % channels != 0) return false;
  }
  for (int64_t channel = 0; channel < ofm.shape.back(); ++channel)
    writer.records[channel].scale = next.records[first + channel].scale;
  return true;
}

// Gives an open layer the scale of the conversion that follows it.
bool take_scale(Layer& writer, const Layer& next) {
  if (!is_unscaled(writer)) return false;
  KernelOp& op = writer.op;
  op.rounding = next.op.rounding;
  if (op.has_weights()) return take_channel_scales(writer, next);
  if (!next.records.empty() || !writer.records.empty() || !op.global_scale || op.divides()) return false;
  const Scale scale = op.ofm_scale = next.op.ofm_scale;
  if (op.function == Function::average_pool) return true;
  if (writer.ifm.type.size < 4) return !op.is_elementwise() || !is_open(next);
  // With 32-bit inputs there is only a shift, and moving powers of two into it would move a second rounding.
  const int power = std::countr_zero(scale.multiplier);
  op.ofm_scale = {1, scale.shift - power};
  op.rounding = Rounding::natural;
  return op.is_elementwise() && std::has_single_bit(scale.multiplier) && scale.shift >= power &&
         (next.op.rounding == Rounding::natural || scale.shift <= 31);
}

int32_t clipped(int64_t value, const KernelOp& op) {
  return static_cast<int32_t>(std::clamp<int64_t>(value, op.activation_min, op.activation_max));
}

// An 8-bit table can hold what any unscaled conversion to 8 bits makes of its entries.
bool extend_table(Layer& writer, const Layer& next) {
  if (writer.table.empty() || writer.ofm.type.size != 1 || next.ofm.type.size != 1) return false;
  for (int32_t& entry : writer.table) {
    const int32_t stored = next.ifm.type.is_signed ? static_cast<int8_t>(entry) : entry & 0xff;
    entry = clipped(stored - next.ifm.zero_point + next.ofm.zero_point, next.op);
    if (!next.table.empty()) entry = next.table[entry - next.ofm.type.range().min];
  }
  return true;
}

// False, leaving the writer spoilt, unless its output stage can do the conversion's work too.
bool take_output_stage(Layer& writer, const Layer& next) {
  KernelOp& op = writer.op;
  if (has_function(next) && next.table.empty()) return false;
  if (has_function(writer)) return is_unscaled(next) && extend_table(writer, next);
  if (writer.ofm.type != next.ifm.type) return false;
  if (is_open(writer)) {
    if (op.function >= Function::clz && (op.function != Function::shr || next.ofm.type.size != 1))
      return false;
    if (!is_unscaled(next) && !take_scale(writer, next)) return false;
    writer.ofm.zero_point = next.ofm.zero_point;
    op.activation_min = next.op.activation_min;
    op.activation_max = next.op.activation_max;
  } else {
    const int32_t moved = next.ofm.zero_point - next.ifm.zero_point;
    writer.ofm.zero_point += moved;
    const ElementType clip = next.ofm.type.size == 4 ? kInt8 : next.ofm.type;
    const bool holds_zero_point =
        clip.size == 1 ? clip.range().contains(writer.ofm.zero_point) : writer.ofm.zero_point == 0;
    if (!is_unscaled(next) || is_open(next) || !holds_zero_point) return false;
    // These two keep the size of their elements.
    const bool compares =
        op.function == Function::max_pool || op.function == Function::min || op.function == Function::max;
    if (compares && next.ofm.type.size != writer.ofm.type.size) return false;
    op.activation_min = clipped(op.activation_min + moved, next.op);
    op.activation_max = clipped(op.activation_max + moved, next.op);
  }
  writer.ofm.type = next.ofm.type;
  writer.table = next.table;
  op.activation = next.op.activation;
  op.clip_range = next.op.clip_range;
  return true;
}

class Fuser {
 public:
  explicit Fuser(Program& program) : program_(program), users_(program.storages.size()) {
    for (Layer& layer : program.layers) {
      users_[layer.ofm.storage].writers.push_back(&layer);
      users_[layer.ifm.storage].reads.push_back(&layer.ifm);
      if (layer.ifm2) users_[layer.ifm2->storage].reads.push_back(&*layer.ifm2);
    }
  }

  // Has the writers of a conversion's input write its output. A plain copy takes the other readers along.
  void fold(Layer& next) {
    const Storage& between = program_.storages[next.ifm.storage];
    Users& users = users_[next.ifm.storage];
    const bool copies = next.is_copy();
    if (between.role != Storage::Role::temporary || !next.ifm.is_dense() ||
        next.ifm.size() != element_count(between.shape) || (!copies && users.reads.size() > 1)) {
      return;
    }
    std::vector<Layer> writers;
    for (const Layer* writer : users.writers) {
      Layer& changed = writers.emplace_back(*writer);
      if ((!copies && !take_output_stage(changed, next)) || !move(changed.ofm, next.ofm)) return;
    }
    std::vector<std::pair<View*, View>> reads;
    for (View* read : users.reads) {
      if (read != &next.ifm && !move(reads.emplace_back(read, *read).second, next.ofm)) return;
    }

    Users& heirs = users_[next.ofm.storage];
    std::erase(heirs.writers, &next);
    for (size_t i = 0; i < writers.size(); ++i)
      heirs.writers.push_back(&(*users.writers[i] = std::move(writers[i])));
    for (auto& [read, moved] : reads) heirs.reads.push_back(&(*read = std::move(moved)));
    // Nothing reads its input now, so it is dead.
    next.ofm.storage = next.ifm.storage;
  }

 private:
  struct Users {
    std::vector<Layer*> writers;
    std::vector<View*> reads;
  };

  static bool move(View& view, const View& place) {
    const std::optional<View> moved = relocated(view, place);
    if (!moved || moved->has_dense_channels() != view.has_dense_channels()) return false;
    view = *moved;
    return true;
  }

  Program& program_;
  std::vector<Users> users_;
};

void remove_dead_layers(Program& program) {
  std::vector<bool> needed(program.storages.size());
  for (const size_t output : program.outputs) needed[output] = true;
  for (size_t i = program.layers.size(); i-- > 0;) {
    if (!needed[program.layers[i].ofm.storage]) continue;
    for (const View* input : program.layers[i].inputs()) needed[input->storage] = true;
  }
  std::erase_if(program.layers, [&](const Layer& layer) { return !needed[layer.ofm.storage]; });
}

}  // namespace

bool Layer::is_copy() const {
  const IntegerRange range = ofm.type.range();
  return is_conversion() && ifm.type == ofm.type && ifm.zero_point == ofm.zero_point && is_unscaled(*this) &&
         !has_function(*this) &&
         (is_open(*this) || (op.activation_min == range.min && op.activation_max == range.max));
}

void fuse(Program& program) {
  remove_dead_layers(program);
  Fuser fuser(program);
  for (Layer& layer : program.layers) {
    if (layer.is_conversion()) fuser.fold(layer);
  }
  remove_dead_layers(program);
}

}  // namespace tosakit::npu
