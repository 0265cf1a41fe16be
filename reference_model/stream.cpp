#include "reference_model/stream.h"

#include <algorithm>
#include <atomic>

#include "core/strided_copy.h"

namespace tosakit {
namespace {

constexpr size_t kPiece = 1024;
constexpr int64_t kLeastSize = 2 * kPiece;
constexpr size_t kMostStages = 8;  // Their inputs and outputs are all alive at once.

}  // namespace

bool Stream::append(GraphNode& node, size_t readers) {
  auto* streaming = dynamic_cast<StreamingNode*>(&node);
  if (streaming == nullptr || streaming->streamed_inputs() == 0 || node.output().size() < kLeastSize)
    return false;
  if (size() == kMostStages || (size() > 0 && stages_[0].node->output().size() != node.output().size()))
    return false;
  Stage stage{streaming, readers};
  for (size_t i = 0; i < streaming->streamed_inputs(); ++i) {
    const auto producer =
        std::ranges::find(stages_, &node.input(i),
                          [](const Stage& earlier) -> const Tensor* { return &earlier.node->output(); });
    if (producer != stages_.end()) --producer->outside_readers;
    stage.producers.push_back(producer != stages_.end() ? producer - stages_.begin() : kOutside);
  }
  stages_.push_back(std::move(stage));
  return true;
}

bool Stream::eval(ThreadPool& pool) {
  for (const Stage& stage : stages_) {
    stage.node->prepare_pieces();
    if (stage.outside_readers > 0) stage.node->output().allocate();
  }
  std::atomic<bool> sound = true;
  pool.for_ranges(stages_[0].node->output().size(), 64 * kPiece / size(), [&](size_t begin, size_t end) {
    if (!eval_range(begin, end)) sound = false;
  });
  return sound;
}

bool Stream::eval_range(size_t begin, size_t end) const {
  // Where an operand's pieces are. One that is not a whole tensor stays in one place, so its step is 0.
  struct Place {
    std::byte* start = nullptr;
    size_t step = 0;
  };
  std::vector<Buffer> scratch;
  const auto place_of = [&](const Tensor& tensor, bool is_whole) -> Place {
    const size_t size = element_size(tensor.type());
    if (is_whole) return {tensor.buffer().data(), size};
    return {scratch.emplace_back(Buffer::allocate(kPiece * size)).data(), 0};
  };
  std::array<Place, kMostStages> outputs;
  std::array<std::array<Place, 3>, kMostStages> inputs;
  for (size_t s = 0; s < size(); ++s) {
    const Stage& stage = stages_[s];
    outputs[s] = place_of(stage.node->output(), stage.outside_readers > 0);
    for (size_t i = 0; i < stage.producers.size(); ++i) {
      const Tensor& input = stage.node->input(i);
      inputs[s][i] =
          stage.producers[i] != kOutside ? outputs[stage.producers[i]] : place_of(input, input.size() > 1);
      CopyAxis repeats[] = {{kPiece, 0, 1}};
      if (input.size() == 1)
        strided_copy(input.data(), inputs[s][i].start, element_size(input.type()), repeats);
    }
  }
  for (size_t offset = begin; offset < end; offset += kPiece) {
    const auto at = [&](const Place& place) { return place.start + offset * place.step; };
    for (size_t s = 0; s < size(); ++s) {
      if (!stages_[s].node->eval_piece({at(inputs[s][0]), at(inputs[s][1]), at(inputs[s][2])}, at(outputs[s]),
                                       offset, std::min(kPiece, end - offset))) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace tosakit
