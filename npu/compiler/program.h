#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "npu/compiler/view.h"
#include "npu/isa/scale_record.h"

// What the NPU is to compute, before anything is decided about blocks, stripes or addresses.
namespace tosakit::npu {

// Each element is written once, by layers that all come before the first to read it.
struct Storage {
  enum class Role : uint8_t { temporary, input, output, constant };

  Role role = Role::temporary;
  std::string name;
  Shape shape;
  int64_t element_size = 1;
  Buffer data;  // Of a constant.
  // An output that no layer writes is a part of another: that storage, and the offset in bytes.
  std::optional<std::pair<size_t, int64_t>> host;

  [[nodiscard]] int64_t bytes() const { return element_count(shape) * element_size; }
};

// One operation of the NPU. Until flatten(), the views of a pointwise layer have any one shape, and those of
// other layers are [batch, height, width, depth]. After it all are [height, width, depth].
struct Layer {
  KernelOp op;  // Its function, kernel and output stage.
  View ifm;
  std::optional<View> ifm2;
  View ofm;
  // [channel][tap][input], less their zero point. A depthwise layer has one input.
  std::shared_ptr<const std::vector<int16_t>> weights;
  std::vector<ScaleRecord> records;  // One for each channel, or none if the scale is global.
  std::vector<int32_t> table;        // Its entries, if the activation is a table.
  std::optional<View> table_source;  // Its bytes instead, if they are not constant.
  std::string origin;                // The operator that it comes from.
  // It has one row, and is described with its height and width exchanged so that stripes can cut it.
  bool is_sideways = false;

  // A 1x1 average: it only copies, through its output stage.
  [[nodiscard]] bool is_conversion() const {
    return op.function == Function::average_pool && op.y == KernelAxis() && op.x == KernelAxis();
  }
  // A conversion that gives each element the bits that it had.
  [[nodiscard]] bool is_copy() const;
  [[nodiscard]] bool is_pointwise() const { return op.is_elementwise() || is_conversion(); }
  [[nodiscard]] std::vector<const View*> inputs() const {
    std::vector views{&ifm};
    if (ifm2) views.push_back(&*ifm2);
    if (table_source) views.push_back(&*table_source);
    return views;
  }
};

struct Program {
  std::vector<Storage> storages;
  std::vector<Layer> layers;
  // Positions in `storages`. These are dense and in C order.
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;

  // Whether a layer is the copy that keeps an output apart from the input that it only reshapes.
  [[nodiscard]] bool keeps_ports_apart(const Layer& layer) const;

  // Each gives the whole of a new storage.
  View add_storage(Storage::Role role, std::string name, ElementType type, Shape shape);
  View add_constant(std::span<const int64_t> values, ElementType type, Shape shape);
};

inline constexpr int64_t kLongestAxis = 65536;
// More than this many layers for one operator would cost more than they save.
inline constexpr int64_t kMostPieces = 8192;
void expect_few_pieces(int64_t count);

// Removes the layers that no output needs, and folds each conversion into the layers that write its input,
// wherever that keeps every rounding and clip.
void fuse(Program& program);

// Turns every layer into ones that the hardware has. Throws VerdictError if it cannot.
void flatten(Program& program);

// Exchanges the height and the width of all but the block. A map in bricks must be one pixel.
void transpose(KernelOp& op);

struct Interval {
  int64_t first = 0;
  int64_t count = 0;

  [[nodiscard]] int64_t end() const { return first + count; }
};

// The inputs that some outputs read along an axis of `length` inputs. The padding becomes what they alone
// need.
Interval crop(KernelAxis& axis, int64_t length, Interval outputs);

}  // namespace tosakit::npu
