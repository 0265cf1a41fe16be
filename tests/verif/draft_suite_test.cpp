#include <doctest/doctest.h>

#include <cstdlib>

#include "default_suite.h"
#include "graph/shape_inference.h"
#include "serialization/tosa_binary.h"
#include "serialization/tosa_json.h"
#include "serialization/tosa_serialization_handler.h"

namespace tosakit::verif {
namespace {

using Handler = TosaSerializationHandler;

struct DraftSuite {
  std::vector<Case> cases;
  Coverage coverage =
      generate({.edition = Edition::v1_1}, [this](const Case& test) { cases.push_back(test); }).value();
};

const DraftSuite& draft_suite() {
  static const DraftSuite kSuite;
  return kSuite;
}

// What takes milliseconds a case is done to a sample, unless TOSAKIT_EVERY_CASE is set.
size_t sample_step() { return std::getenv("TOSAKIT_EVERY_CASE") != nullptr ? 1 : 41; }

}  // namespace

TEST_CASE("the draft's suite covers every type row and rule, and holds 1.0's as it is") {
  CHECK(draft_suite().coverage.size() == 102);  // With GRAPH.
  const std::string report = describe(draft_suite().coverage, {.edition = Edition::v1_1});
  CHECK_MESSAGE(report.find("Not covered: nothing") != std::string::npos, report);
  std::map<std::string_view, const Case*> by_name;
  for (const Case& test : draft_suite().cases) by_name[test.name] = &test;
  CHECK(by_name.size() == draft_suite().cases.size());
  for (const Case& test : default_suite()) {
    CHECK(test.graph->version == SpecVersion());
    CHECK((*by_name.at(test.name)->graph == *test.graph));
  }
}

TEST_CASE("every case survives write, read and write, in binary and in JSON") {
  size_t count = 0;
  for (const Case& test : draft_suite().cases) {
    INFO(test.name);
    const Buffer file = write_tosa(*test.graph);
    const Graph graph = read_tosa(file);
    Result<Buffer> again = Handler::to_binary(graph);
    CHECK_MESSAGE((again.ok() && again.value().chars() == file.chars()), again.verdict().message());
    if (count++ % sample_step() != 0) continue;
    const std::string json = binary_to_json(file);
    const Graph from_json = Handler::from_json(json).value();
    CHECK((write_tosa(from_json).chars() == file.chars()));
    CHECK((Handler::to_json(from_json).value() == json));
  }
}

TEST_CASE("the interpreter passes the draft's cases, and fails them with one bit of each result changed") {
  const auto flipping = [](const Case& test, const Deadline& deadline) {
    Response response = response_of(interpret(test, {}, deadline));
    Tensor& result = response.results[0];
    result = {result.type(), result.shape(), Buffer::copy_of(result.bytes())};
    // The sign, or of a block-scaled element the top bit of its value.
    const size_t size = element_size(result.type());
    const int bit = bit_width(result.type()) - 1;
    for (int64_t i = 0; i < result.size(); ++i)
      result.mutable_data<uint8_t>()[i * size + bit / 8] ^= 1 << bit % 8;
    return response;
  };
  size_t count = 0;
  for (const Case& test : draft_suite().cases) {
    if (test.graph->version == SpecVersion() || (count++ % 5 != 0 && sample_step() > 1)) continue;
    const Row row = judge(test, built_in_systems().at("reference")).row;
    CHECK_MESSAGE(row.outcome == Outcome::passed, test.name, ": ", row.detail);
    const bool has_loose_bound =
        test.op == "RESIZE" || (!test.expects_error && test.outputs[0].criterion->mode == Mode::dot_product);
    // A lone result may be 0, whose sign does not count.
    if (test.tags[0] == "rank" && !has_loose_bound && !test.name.ends_with("rank0"))
      CHECK_MESSAGE(judge(test, {flipping}).row.outcome == Outcome::failed, test.name);
  }
}

TEST_CASE("the draft's dot products give the literal kernels' bytes") {
  size_t count = 0;
  for (const Case& test : draft_suite().cases) {
    if (test.graph->version == SpecVersion() || test.expects_error ||
        declaration(parse_op(test.op)).family != Family::tensor || test.tags[0] == "data_set" ||
        (count++ % 7 != 0 && sample_step() > 1))
      continue;
    CHECK_MESSAGE((interpret(test, {.threads = 2}, {}).value() ==
                   interpret(test, {.target = Target::literal}, {}).value()),
                  test.name);
  }
}

TEST_CASE("each case's shapes follow from those of its inputs") {
  size_t count = 0;
  for (const Case& test : draft_suite().cases) {
    if (test.expects_error || (count++ % 3 != 0 && sample_step() > 1)) continue;
    Graph graph = *test.graph;
    graph.version = kDraftVersion;
    for (Block& block : graph.blocks) {
      for (TensorDef& def : block.tensors) {
        if (def.tensor.has_value() || def.variable || def.tensor.type() == DType::shape) continue;
        def.unranked = count % 2 == 0;
        def.tensor = {def.tensor.type(), Shape(def.unranked ? 0 : def.tensor.rank(), kUnknownSize)};
      }
    }
    std::map<std::string, Shape> shapes;
    for (const CaseInput& input : test.inputs) shapes[input.name] = input.value.shape();
    Result<Graph> inferred = infer_shapes(graph, shapes);
    // The number of rows that these gather is an input.
    if (test.op.starts_with("ROW_GATHER") && test.tags[0] == "dynamic") {
      CHECK(inferred.verdict().status == Status::failure);
      continue;
    }
    REQUIRE_MESSAGE(inferred.ok(), test.name, ": ", inferred.verdict().message());
    for (size_t i = 0; i < graph.blocks.size(); ++i) {
      for (const TensorDef& def : inferred.value().blocks[i].tensors)
        CHECK_MESSAGE(def.tensor.shape() == test.graph->blocks[i].find_tensor(def.name)->tensor.shape(),
                      test.name);
    }
  }
}

}  // namespace tosakit::verif
