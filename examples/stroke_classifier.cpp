// Builds a small int8 network that tells which way a pen stroke runs, and runs it through the C++ API. Given
// a folder, it also saves the network there as a case for tosa_reference_model.
#include <cstdio>

#include "graph/builder.h"
#include "reference_model/model_runner.h"
#include "serialization/npy.h"
#include "serialization/tosa_serialization_handler.h"

namespace {

using namespace tosakit;

constexpr int64_t kSide = 7;
constexpr const char* kStrokes[] = {"horizontal", "vertical", "falling", "rising"};

// Whether a position, measured from the centre, lies on a stroke.
bool on_stroke(size_t stroke, int64_t y, int64_t x) {
  const bool lies_on[] = {y == 0, x == 0, y == x, y == -x};
  return lies_on[stroke];
}

// A square for each stroke in a range, with `ink` on the stroke and `paper` elsewhere.
Tensor draw(size_t first, size_t end, int64_t side, int ink, int paper) {
  std::vector<int> pixels;
  for (size_t stroke = first; stroke < end; ++stroke) {
    for (int64_t i = 0; i < side * side; ++i)
      pixels.push_back(on_stroke(stroke, i / side - side / 2, i % side - side / 2) ? ink : paper);
  }
  return Tensor::of(DType::int8, {static_cast<int64_t>(end - first), side, side, 1}, pixels);
}

// One filter for each stroke, then a ReLU, the strongest response of each filter, and the winner.
Graph build_network() {
  using enum DType;
  BlockBuilder net;
  const std::string zero = net.scalar(int8, 0);
  const Shape map{1, kSide - 2, kSide - 2, 4};
  std::string x = net.input(int8, {1, kSide, kSide, 1}, "image");
  x = net.add(Op::conv2d, {x, net.constant(draw(0, 4, 3, 2, -1)), net.scalar(int32, 0), zero, zero}, int32,
              map, {.pad = {0, 0, 0, 0}, .stride = {1, 1}, .dilation = {1, 1}, .acc_type = int32});
  x = net.add(Op::rescale, {x, net.scalar(int32, 1 << 30), net.scalar(int8, 33), net.scalar(int32, 0), zero},
              int8, map, {.scale32 = true, .rounding_mode = RoundingMode::single_round});
  x = net.add(Op::clamp, {x}, int8, map,
              {.min_val = encode_scalar(int8, 0), .max_val = encode_scalar(int8, 127)});
  x = net.add(Op::max_pool2d, {x}, int8, {1, 1, 1, 4},
              {.kernel = {kSide - 2, kSide - 2}, .pad = {0, 0, 0, 0}, .stride = {1, 1}});
  x = net.add(Op::reshape, {x, net.shape({4})}, int8, {4}, {}, "scores");
  net.output(x);
  net.output(net.add(Op::argmax, {x}, int32, {}, {.axis = 0}, "stroke"));
  return {.blocks = {net.finish()}};
}

void save_case(const Graph& graph, const Tensor& image, const Path& folder) {
  create_directories(folder);
  TosaSerializationHandler::save_file(graph, folder / "model.tosa").throw_unless_ok();
  write_npy(folder / "image.npy", image).throw_unless_ok();
  write_file(folder / "desc.json", R"({
  "tosa_file": "model.tosa",
  "ifm_name": ["image"],
  "ifm_file": ["image.npy"],
  "ofm_name": ["scores", "stroke"],
  "ofm_file": ["scores.npy", "stroke.npy"]
}
)");
}

void classify_each_stroke(const char* folder) {
  ModelRunner runner = ModelRunner::load(build_network()).value();
  for (size_t stroke = 0; stroke < std::size(kStrokes); ++stroke) {
    const Tensor image = draw(stroke, stroke + 1, kSide, 100, 0);
    const std::vector<Tensor> outputs = runner.run({image}).value();
    for (int64_t i = 0; i < image.size(); ++i)
      std::printf("%s%s", i % kSide == 0 ? "\n" : "", image.integer_at(i) != 0 ? "# " : ". ");
    std::printf("  scores %s: %s\n", to_string(outputs[0].integers()).c_str(),
                kStrokes[outputs[1].integer_at(0)]);
    if (folder != nullptr && stroke == 0) save_case(runner.graph(), image, folder);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const Verdict verdict = verdict_of([&] { classify_each_stroke(argc > 1 ? argv[1] : nullptr); });
  if (!verdict.ok()) std::fprintf(stderr, "%s\n", verdict.message().c_str());
  return static_cast<int>(verdict.status);
}
