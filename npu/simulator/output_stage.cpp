#include "npu/simulator/output_stage.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/shape.h"
#include "npu/isa/curves.h"
#include "npu/isa/scale_record.h"
#include "npu/isa/shram.h"

namespace tosakit::npu {
namespace {

// Elements that are converted at a time: enough for the vector loops, and few enough for the stack.
constexpr int64_t kChunk = 256;
// Beyond this, a scaled value is as good as infinite.
constexpr IntegerRange kUnclipped{-(int64_t{1} << 48), int64_t{1} << 48};

template <class T>
T load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

ScaleRecord record_of(const Machine& machine, const KernelOp& op, int64_t channel, Scale global) {
  if (!op.has_scale_records()) return {0, global};
  const int64_t address = op.scales.cores[channel % op.cores].begin + channel / op.cores * ScaleRecord::kSize;
  ScaleRecord record = ScaleRecord::read(machine.at(op.scales.region, address));
  if (op.global_scale) record.scale = global;
  return record;
}

// Repeats the first `filled` values of each of the columns to its end.
template <class T>
void repeat_columns(std::span<T> columns, int64_t length, int64_t filled) {
  for (T* first = columns.data(); first != columns.data() + columns.size(); first += length) {
    for (int64_t done = filled; done < length; done *= 2)
      std::copy_n(first, std::min(done, length - done), first + done);
  }
}

}  // namespace

OutputStage::OutputStage(const Machine& machine, const Step& step, Scale scale, int64_t bound)
    : machine_(machine), step_(step), op_(std::get<KernelOp>(step.operation)) {
  channels_ = op_.has_scale_records() ? op_.size.depth : 1;
  period_ = std::max(std::min(kChunk, op_.size.volume()) / channels_, int64_t{1}) * channels_;
  if (!lay_out_words(scale, bound)) lay_out_columns(scale, bound);
  const IntegerRange limits = op_.clip_type().range();
  const IntegerRange storable = op_.activation == Activation::table ? limits : op_.ofm.type.range();
  const auto within = [&](int64_t value) {
    return std::clamp(std::clamp(value, limits.min, limits.max), storable.min, storable.max);
  };
  clip_ = {within(op_.activation_min), within(op_.activation_max)};
}

bool OutputStage::lay_out_words(Scale scale, int64_t bound) {
  if (machine_.target == Target::literal || op_.ofm.type.size == 4 || op_.activation != Activation::clamp ||
      op_.rounding == Rounding::truncate) {
    return false;
  }
  const int64_t length = period_ + Loops::kWordStep;
  const Buffer words = Buffer::allocate(kColumns * length * sizeof(int32_t));
  auto* columns = words.data<int32_t>();
  const bool twice = op_.rounding == Rounding::twice;
  for (int64_t channel = 0; channel < channels_; ++channel) {
    const ScaleRecord record = record_of(machine_, op_, channel, scale);
    const auto [multiplier, shift] = record.scale;
    if (multiplier > INT32_MAX) return false;
    // What the shift lacks is made up by moving the multiplier left as far as it goes, and then the value.
    const int lack = std::max(33 - shift, 0);
    const int gain = std::min(lack, std::countl_zero(multiplier) - 1);
    if (lack - gain > 30 || bound + std::abs(record.bias) > int64_t{INT32_MAX} >> (lack - gain)) return false;
    columns[channel] = static_cast<int32_t>(record.bias);
    columns[length + channel] = lack - gain;
    columns[2 * length + channel] = static_cast<int32_t>(multiplier << gain);
    columns[3 * length + channel] = twice && shift > 31 ? 1 << (29 + lack) : 0;
    columns[4 * length + channel] = shift + lack - 33;
    only_clips_ &= record.bias == 0 && record.scale.is_unit();
  }
  repeat_columns(std::span(columns, kColumns * length), length, channels_);
  words_ = words;
  return true;
}

void OutputStage::lay_out_columns(Scale scale, int64_t bound) {
  columns_.resize(kColumns * period_);
  scalers_.reserve(channels_);
  for (int64_t channel = 0; channel < channels_; ++channel) {
    const ScaleRecord record = record_of(machine_, op_, channel, scale);
    const Scaler& scaler = scalers_.emplace_back(record.scale, op_.rounding);
    fits_64_bits_ = fits_64_bits_ && scaler.fits_64_bits(bound + std::abs(record.bias) + 1);
    const int64_t row[] = {record.bias, scaler.multiplier, scaler.nudge, scaler.negative_nudge, scaler.shift};
    for (int which = 0; which < kColumns; ++which) columns_[which * period_ + channel] = row[which];
  }
  repeat_columns(std::span(columns_), period_, channels_);
}

OutputStage::~OutputStage() {
  if (saturated_) machine_.notes.add(Unsettled::int32_overflow, step_);
}

int64_t OutputStage::activate(int64_t scaled) const {
  if (op_.ofm.type.size == 4 && op_.activation != Activation::table) {
    const int64_t kept = std::clamp<int64_t>(scaled, INT32_MIN, INT32_MAX);
    if (kept != scaled) saturated_.store(true, std::memory_order_relaxed);
    return kept;
  }
  if (op_.activation == Activation::tanh) scaled = tanh16(scaled);
  if (op_.activation == Activation::sigmoid) scaled = sigmoid16(scaled);
  return std::min(std::max(scaled + op_.ofm.zero_point, clip_.min), clip_.max);
}

// `first` counts from the start of a period, and `count` elements do not pass its end.
template <class Value>
void OutputStage::convert(const Value* values, int64_t first, int64_t count, std::byte* elements) const {
  const auto& loops = [&]() -> auto& {
    if constexpr (sizeof(Value) == 4)
      return machine_.loops.scale32;
    else
      return machine_.loops.scale64;
  }();
  const int64_t size = op_.ofm.type.size;
  ScaleRun run{column(bias) + first,
               column(multiplier) + first,
               column(nudge) + first,
               column(negative_nudge) + first,
               column(shift) + first,
               op_.ofm.zero_point,
               clip_};
  if (fits_64_bits_ && size < 4 && op_.activation == Activation::clamp)
    return loops[size - 1](run, values, elements, count);

  int64_t results[kChunk];
  const bool has_table = op_.activation == Activation::table;
  if (!fits_64_bits_) {
    for (int64_t i = 0; i < count; ++i) {
      const auto scaled =
          scalers_[(first + i) % scalers_.size()].template apply<__int128>(values[i] + run.bias[i]);
      results[i] =
          activate(static_cast<int64_t>(std::clamp<__int128>(scaled, kUnclipped.min, kUnclipped.max)));
    }
  } else if (has_table) {
    loops[2](run, values, results, count);
  } else {
    run.zero_point = 0;
    run.clip = kUnclipped;
    loops[2](run, values, results, count);
    for (int64_t i = 0; i < count; ++i) results[i] = activate(results[i]);
  }

  if (has_table) {
    const std::byte* table = machine_.at(kShram, table_range(op_, machine_.accelerator).begin);
    const ElementType index_type = op_.clip_type();
    const int64_t least = index_type.range().min;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t index = results[i] - least;
      if (index_type.size == 1) {
        results[i] = size == 1 ? load<int8_t>(table + index) : load<int32_t>(table + 4 * index);
      } else {
        const std::byte* entry = table + 4 * (index >> 7);
        results[i] = load<int16_t>(entry) + ((load<int16_t>(entry + 2) * (index & 127) + 64) >> 7);
      }
    }
  }
  visit_storage(size == 1   ? DType::int8
                : size == 2 ? DType::int16
                            : DType::int32,
                [&](auto zero) {
                  for (int64_t i = 0; i < count; ++i)
                    std::memcpy(elements + i * sizeof(zero), results + i, sizeof(zero));
                });
}

// As convert(), but it may write a step past the elements.
template <class Value>
void OutputStage::convert_words(const Value* values, int64_t first, int64_t count,
                                std::byte* elements) const {
  const int64_t length = period_ + Loops::kWordStep;
  const int32_t* at = words_.data<int32_t>() + first;
  const WordScaleRun run{
      at,    at + length, at + 2 * length, at + 3 * length, at + 4 * length, op_.ofm.zero_point,
      clip_, only_clips_};
  const auto scale = machine_.loops.scale_words[op_.ofm.type.size - 1];
  if constexpr (sizeof(Value) == sizeof(int32_t)) {
    if (count % Loops::kWordStep == 0) return scale(run, values, elements, count);
  }
  int32_t padded[kChunk + Loops::kWordStep];
  std::fill_n(std::copy_n(values, count, padded), Loops::kWordStep, 0);
  scale(run, padded, elements, count);
}

template <class Value>
void OutputStage::write(const Value* values, int64_t first_pixel, int64_t pixels) const {
  const int64_t total = pixels * op_.size.depth;
  const Buffer elements = Buffer::allocate((total + Loops::kWordStep) * op_.ofm.type.size);
  for (int64_t done = 0, first = 0; done < total;) {
    const int64_t count = std::min({kChunk, period_ - first, total - done});
    std::byte* target = elements.data() + done * op_.ofm.type.size;
    words_ ? convert_words(values + done, first, count, target)
           : convert(values + done, first, count, target);
    done += count;
    first = first + count == period_ ? 0 : first + count;
  }
  machine_.scatter(op_.ofm, op_.size, first_pixel, pixels, elements.data());
}

template void OutputStage::write(const int32_t*, int64_t, int64_t) const;
template void OutputStage::write(const int64_t*, int64_t, int64_t) const;

}  // namespace tosakit::npu
